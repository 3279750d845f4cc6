"""Survival, levels and bands."""

import logging

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stratomics as stx


def survival(statuses, times=(5, 6), **options):
    table = pd.DataFrame({"t": times, "s": statuses})
    return stx.io.parse_survival(table, time="t", event="s", **options)


@pytest.mark.parametrize(
    "statuses", [[0, 1], [1, 2], [False, True], ["0:LIVING", "1:DECEASED"], ["alive ", "Dead"], ["0.0", "1"]]
)
def test_statuses(statuses):
    assert survival(statuses).to_dict("list") == {"time": [5, 6], "event": [0, 1]}


def test_an_unknown_status_must_be_named():
    with pytest.raises(stx.InputError, match=r"'BCR'.*event_values="):
        survival(["NO", "BCR"])
    with pytest.raises(stx.InputError, match="never holds 'BRC'"):
        survival(["NO", "BCR"], event_values="BRC")
    assert list(survival(["NO", "BCR"], event_values="bcr")["event"]) == [0, 1]


def test_incomplete_records_are_left_out_with_a_count(caplog):
    caplog.set_level(logging.INFO)
    records = survival([1, 1, None, 0], times=["[Not Available]", "-3", "4", "0"])
    assert records.dropna(how="all").to_dict("index") == {3: {"time": 0, "event": 0}}
    assert "1 with a status without a time" in caplog.text
    assert "1 with a negative time" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "PATIENT_ID,OS_MONTHS,OS_STATUS\n007,48,1:DECEASED\nNA,0,0:LIVING\n",
        "sample;OS;OS.time\n007;1;1461,0\nNA;0;0\n",
        "id,vital_status,days_to_death,days_to_last_follow_up\n007,Dead,1461,9\nNA,Alive,'--,0\n",
    ],
)
def test_overall_survival_gets_the_standard_names(tmp_path, text):
    (tmp_path / "clinical.csv").write_text(text)
    clinical = stx.io.read_clinical(tmp_path / "clinical.csv")
    assert clinical[["os_days", "os_event"]].T.to_dict("list") == {"007": [1461, 1], "NA": [0, 0]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("patient,age\nA,50\nA,60\n", "several rows for 'A', which differ in 'age'"),
        ("patient,age,sex\nA,50,F\nB,6", "line 3"),
        ("patient,os_days,os_event\nA,4.047,1\nB,1.474,0\nC,303,1\n", "thousands"),
    ],
)
def test_ambiguous_tables_are_refused(tmp_path, text, cause):
    (tmp_path / "clinical.csv").write_text(text)
    with pytest.raises(stx.InputError, match=f"clinical.csv.*{cause}"):
        stx.io.read_clinical(tmp_path / "clinical.csv")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["Stage IIA", "stage  iia", "Stage IIA", "Stage X"], ["Stage IIA"] * 3 + [None]),
        (["T1", "TX", "[Not Evaluated]"], ["T1", None, None]),
        (["TX", "CA", "None"], ["TX", "CA", "None"]),
        (["HER2+/ER-", "HER2-/ER+", "1", "-"], ["HER2+/ER-", "HER2-/ER+", "1", "-"]),
    ],
)
def test_levels(values, expected):
    assert [None if pd.isna(level) else level for level in stx.io.clean_levels(pd.Series(values))] == expected


def test_bands_are_shown():
    bands = stx.io.as_levels(pd.Series(np.arange(20, 60)))
    assert bands.value_counts().to_dict() == {f"{low} to {low + 9}": 10 for low in (20, 30, 40, 50)}


@given(st.lists(st.integers(0, 12) | st.floats(-1e3, 1e3), min_size=1, max_size=40))
def test_bands_keep_the_order_and_never_split_ties(numbers):
    codes = stx.io.as_levels(pd.Series(sorted(numbers), dtype=float)).cat.codes.to_numpy()
    assert codes[0] == 0
    assert set(np.diff(codes)) <= {0, 1}
    assert not np.diff(codes)[np.diff(sorted(numbers)) == 0].any()
