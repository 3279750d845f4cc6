"""The memory limits of control groups, on a made-up file system."""

import pytest

from stratomics._base.memory import cgroup_limits

JOB = "slurm/uid_7/job_12"
UNLIMITED = 9223372036854771712


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (f"0::/{JOB}/step_0/task_0", {f"{JOB}/memory.max": 4000, f"{JOB}/step_0/task_0/memory.max": "max"}),
        (
            f"5:cpu,cpuacct:/other\n4:memory:/{JOB}/step_0\n0::/",
            {
                "memory/memory.limit_in_bytes": UNLIMITED,
                f"memory/{JOB}/memory.limit_in_bytes": 4000,
                "memory/other/memory.limit_in_bytes": 10,
            },
        ),
        ("0::/", {"memory.max": 4000}),
        ("4:memory:/docker/hidden", {"memory/memory.limit_in_bytes": 4000}),
    ],
    ids=["SLURM, version 2", "SLURM, version 1", "container", "container that sees the host's path"],
)
def test_the_limit_is_found_at_any_level(tmp_path, membership, files):
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert min(cgroup_limits(tmp_path)) == 4000


def test_a_system_without_cgroups_has_no_limit(tmp_path):
    assert not list(cgroup_limits(tmp_path))
