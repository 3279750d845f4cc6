"""What is written reads back, and a failed write costs nothing."""

import gzip
import signal
import subprocess
import sys

import mudata
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import stratomics as stx
from stratomics._core.copying import copied_if


@pytest.fixture
def cohort():
    views = {"cn": ["b", "=a/<1>"], "rna": ["c", "b"]}
    frames = {
        name: pd.DataFrame(np.eye(2), index=["TP53", "MYC"], columns=ids) for name, ids in views.items()
    }
    return stx.io.read_cohort(frames)


@pytest.mark.filterwarnings("ignore:::mudata", "ignore:.*(var_names|From 0.4)")
def test_awkward_columns_are_stored_and_the_cohort_is_untouched(cohort, tmp_path):
    cohort.obs["ER/PR"] = pd.Series(["+", None, "-"], index=cohort.obs_names, dtype=object)
    cohort.obs["mixed"] = [1, "x", None]
    cohort.obs["date"] = pd.to_datetime(["2020-01-02", None, "2021-03-04"])
    cohort.obs["purity"] = pd.array([0.5, None, 1], dtype="Float64")
    cohort.obs["band"] = pd.cut([1, 2, 3], [0, 1, 3])
    cohort.obsm["levels"] = pd.DataFrame({"2": pd.Categorical([*"121"])}, index=cohort.obs_names)
    cohort.uns["groups"] = {"HER2+/ER-": (1, 2)}
    before = cohort.obs.copy()
    stx.io.write(cohort, tmp_path / "new" / "cohort.h5mu")
    pd.testing.assert_frame_equal(cohort.obs, before)

    back = stx.io.read_cohort(tmp_path / "new" / "cohort.h5mu")
    first = back.obs.iloc[0]
    assert list(first) == ["+", "1", "2020-01-02", 0.5, "(0, 1]"]
    assert list(back.obs.isna().sum()) == [1, 1, 1, 1, 0]
    assert list(back.obs) == list(before)
    assert list(back.uns["groups"]["HER2+/ER-"]) == [1, 2]
    plain = mudata.read_h5mu(tmp_path / "new" / "cohort.h5mu")
    assert list(plain.obs_names) == list(cohort.obs_names)
    assert plain.uns["matching"]["overlap"].loc["cn", "rna"] == 1


def test_an_unstorable_object_leaves_the_earlier_file(cohort, tmp_path):
    (tmp_path / "result.h5mu").write_text("earlier")
    cohort.uns["bad"] = object()
    with pytest.raises(stx.InputError, match=r"result\.h5mu.*'bad'"):
        stx.io.write(cohort, tmp_path / "result.h5mu")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


# A limit on the size of files fails a write as a full disk does, or with the signal kills the writer.
INTERRUPTED = """
import resource, signal, sys
import stratomics as stx
cohort, write = stx.datasets.tcga_acc(), stx.io.write
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
for limit in range(20_000, 200_000, 50_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    try:
        write(cohort, sys.argv[1])
    except stx.InputError as error:
        print(error, file=sys.stderr)
"""


@pytest.mark.parametrize(("handler", "status"), [("SIG_IGN", 0), ("SIG_DFL", -signal.SIGXFSZ)])
def test_a_full_disk_or_a_kill_leaves_the_earlier_file(tmp_path, handler, status):
    path = tmp_path / "result.h5mu"
    path.write_text("earlier")
    run = subprocess.run(
        [sys.executable, "-B", "-c", INTERRUPTED, path, handler], capture_output=True, text=True
    )
    assert run.returncode == status, run.stderr
    assert path.read_text() == "earlier"
    if status == 0:
        assert run.stderr == f"Cannot write {path}: File too large.\n" * 4
        assert list(tmp_path.iterdir()) == [path]


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    path = tmp_path / "table.tsv"
    path.touch(mode=0o600)
    frame = pd.DataFrame({"@x": [-1.5, None], "y": pd.Categorical(["-A1", "ok"])}, index=["=1+1", "P"])
    stx.io.write_table(frame.rename_axis("patient"), path)
    assert path.read_text() == "patient\t'@x\ty\n'=1+1\t-1.5\t'-A1\nP\tNA\tok\n"
    assert path.stat().st_mode & 0o777 == 0o600


def test_bare_signs_are_left_alone(tmp_path):
    cells = ["+", "-", "++", "+/-", "-1+1", "+A1"]
    stx.io.write_table(pd.DataFrame({"ER": cells}), tmp_path / "table.tsv", index=False)
    assert (tmp_path / "table.tsv").read_text().split()[1:] == [*cells[:4], "'-1+1", "'+A1"]


@pytest.mark.parametrize("name", ["table.tsv", "table.tsv.gz"])
def test_a_table_is_written_as_pandas_writes_it(tmp_path, name):
    frame = pd.DataFrame(
        {
            "double": [0.0, -0.0, np.nan, 1e-30, np.inf, 1e16],
            "single": np.float32([0.1, np.nan, 2, 0.1, 1e-8, 3]),
            "whole": pd.array([1, None, -3, 1, 2**40, 0], dtype="Int64"),
            "flag": [True, False] * 3,
            'a "b"': ["é\tx", 'say "a"', "two\nlines", "", None, "a"],
            "mixed": [1, True, "1", 1.5, np.nan, [2]],
            "level": pd.Categorical(["x\ty", None, "z"] * 2),
            "date": pd.to_datetime(["2020-01-02", None, "2021-03-04"] * 2),
        }
    )
    for table in (frame, frame.iloc[:0], frame[['a "b"']]):
        stx.io.write_table(table, tmp_path / name, index=False)
        content = (gzip.decompress if name.endswith(".gz") else bytes)((tmp_path / name).read_bytes())
        assert content.decode() == table.to_csv(sep="\t", index=False, na_rep="NA", lineterminator="\n")


@pytest.mark.filterwarnings("ignore:::mudata", "ignore:.*(var_names|From 0.4)")
def test_large_arrays_read_back_exactly_and_stay_in_the_cohort(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(251, 301)).astype(np.float32)
    values[3, 5] = np.nan
    view = AnnData(np.asfortranarray(values), layers={"a/b": (values > 0).astype(">i2")})
    cohort = stx.io.make_cohort({"rna": view})
    cohort.obsp["near"], cohort.uns["fit"] = (
        rng.random((251, 251)),
        {"draws": rng.integers(9, size=(7, 90, 99))},
    )
    stx.io.write(cohort, tmp_path / "result.h5mu")
    plain = mudata.read_h5mu(tmp_path / "result.h5mu")
    np.testing.assert_array_equal(plain["rna"].X, view.X, strict=True)
    np.testing.assert_array_equal(plain["rna"].layers["a%2Fb"], view.layers["a/b"])
    np.testing.assert_array_equal(plain.obsp["near"], cohort.obsp["near"], strict=True)
    np.testing.assert_array_equal(plain.uns["fit"]["draws"], cohort.uns["fit"]["draws"], strict=True)


def test_a_result_is_compressed(tmp_path):
    calls = pd.DataFrame(np.zeros((2000, 200)), index=map("G{}".format, range(2000))).add_prefix("P")
    stx.io.write(stx.io.read_cohort({"cn": calls}), tmp_path / "result.h5mu")
    assert (tmp_path / "result.h5mu").stat().st_size < calls.size * 4 / 2


def test_new_names_of_subtypes_reach_the_other_labels(acc_fit, tmp_path):
    renamed = copied_if(True, acc_fit)
    renamed.obs["psdf"] = renamed.obs["psdf"].cat.rename_categories("type {}".format)
    stx.io.write(renamed, tmp_path / "result.h5mu")
    fused = stx.io.read_cohort(tmp_path / "result.h5mu").obs["psdf_fused"].dropna()
    assert len(fused) > 0
    assert all(name.startswith("type ") for name in fused)
