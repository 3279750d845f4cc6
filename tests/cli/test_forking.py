import os

import pytest

from stratomics.cli._forking import forked_map

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_results_keep_their_order(n_jobs):
    ran = []
    assert forked_map(lambda item: item**2, range(7), n_jobs, lambda: ran.append(1)) == [
        n**2 for n in range(7)
    ]
    assert ran == [1]


def test_the_work_of_a_process_that_dies_is_done_here_and_errors_are_raised_here():
    here = os.getpid()
    assert forked_map(lambda item: item if os.getpid() == here else os._exit(1), range(4), 2, list) == [
        0,
        1,
        2,
        3,
    ]
    with pytest.raises(ZeroDivisionError):
        forked_map(lambda item: 1 / item, range(4), 2, list)
