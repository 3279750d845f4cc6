"""Clinical tables as the GDC, Firehose, TCGA and ICGC write them."""

import numpy as np
import pandas as pd
import pytest

import stratomics as stx

UUID = "0000000{}-0000-4000-8000-000000000000".format
A, B = "TCGA-AA-0047", "TCGA-AB-A0B2"
SURVIVAL = {
    "GDC, before 2025": f"""
        case_id,case_submitter_id,days_to_death,vital_status,days_to_last_follow_up,treatment_type
        {UUID(1)},{A},400,Dead,30,Radiation  {UUID(1)},{A},400,Dead,30,Pharmaceutical
        {UUID(2)},{B},'--,Alive,900,Radiation  {UUID(2)},{B},'--,Alive,900,Pharmaceutical""",
    "Xena's GDC hub": f"""sample,submitter_id,days_to_death.demographic,vital_status.demographic,\
days_to_last_follow_up.diagnoses
        {A}-11A,{A},400,Dead,  {A}-01A,{A},400,Dead,  {B}-01A,{B},,Alive,900""",
    "Firehose, merged": f"""admin.batch_number,12.5.0,12.5.0
        patient.bcr_patient_barcode,{A.lower()},{B.lower()}
        patient.days_to_death,400,NA  patient.days_to_last_followup,NA,900  patient.patient_id,0047,a0b2
        patient.vital_status,dead,alive""",
    "biotab": f"""
        bcr_patient_uuid,bcr_patient_barcode,patient_id,vital_status,last_contact_days_to,death_days_to
        bcr_patient_uuid,bcr_patient_barcode,patient_id,vital_status,days_to_last_followup,days_to_death
        CDE_ID:,CDE_ID:2003301,CDE_ID:,CDE_ID:5,CDE_ID:3008273,CDE_ID:3165475
        {UUID(1)},{A},0047,Dead,NA,400  {UUID(2)},{B},A0B2,Alive,900,NA""",
    "short ids through a spreadsheet": f"patient_id,barcode,OS,OS.time  47,{A},1,400  A0B2,{B},0,900",
    "ICGC": f"""icgc_donor_id,donor_vital_status,donor_survival_time,donor_interval_of_last_followup
        {A},deceased,400,400  {B},alive,,900""",
    "R's row numbers": f",Tumour,OS,OS.time  1,{A},1,400  2,{B},0,900",
    "patients in columns": f"variable,{A},{B}  os_days,400,900  os_event,1,0",
}


def saved(tmp_path, text, name="clinical.csv"):
    (tmp_path / name).write_text("\n".join(text.split()) + "\n")
    return tmp_path / name


@pytest.mark.parametrize("layout", SURVIVAL)
def test_each_layout_gives_barcodes_and_survival(tmp_path, layout):
    clinical = stx.io.read_clinical(saved(tmp_path, SURVIVAL[layout]))
    assert clinical[["os_days", "os_event"]].T.to_dict("list") == {A: [400, 1], B: [900, 0]}


def test_own_ids_are_kept_beside_barcodes(tmp_path):
    clinical = stx.io.read_clinical(saved(tmp_path, f"patient_id,tcga,age  P1,{A},50  P2,{B},60"))
    assert list(clinical.index) == ["P1", "P2"]
    clinical = stx.io.read_clinical(saved(tmp_path, "PATIENT_ID,SAMPLE_ID  P-0000012,P-0000012-T02-IM3"))
    assert clinical["SAMPLE_ID"].to_dict() == {"P-0000012": "P-0000012-T02-IM3"}


def test_the_gdc_gives_the_primary_diagnosis_and_the_last_visit(tmp_path, caplog):
    header = (
        "cases.case_id,cases.submitter_id,demographic.days_to_death,demographic.vital_status,"
        "diagnoses.diagnosis_is_primary_disease,diagnoses.stage,diagnoses.days_to_last_follow_up,"
        "diagnoses.unused,treatments.treatment_type "
    )
    rows = [f"{UUID(0)},P0,400,Dead,{rest},'--,'--,{how}" for rest in ("false,IV", "true,II") for how in "xy"]
    rows += [f"{UUID(at)},P{at},'--,Alive,true,I,'--,'--,{how}" for at in range(1, 6) for how in "xy"]
    path = saved(tmp_path, header + " ".join(rows))
    alone = stx.io.read_clinical(path)
    assert list(alone["diagnoses.stage"]) == ["II", *"IIIII"]
    assert {"os_days", "diagnoses.unused", "treatments.treatment_type"}.isdisjoint(alone)
    assert "follow_up.tsv" in caplog.text

    visits = [f"{UUID(at)},P{at},{days}" for at in range(6) for days in (900 + at, "'--", 95)]
    header = "cases.case_id,cases.submitter_id,follow_ups.days_to_follow_up "
    view = pd.DataFrame(np.eye(6), index=list("abcdef"), columns=alone.index)
    cohort = stx.io.read_cohort(
        {"v": view}, clinical=[path, saved(tmp_path, header + " ".join(visits), "f.csv")]
    )
    assert list(cohort.obs["os_days"]) == [400, 901, 902, 903, 904, 905]


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("OS.time", [18.5, 70.1]),
        ("OS.time", range(5, 125, 5)),
        ("OS_MONTHS", [400, 3000]),
        ("os_years", [9, 140]),
    ],
)
def test_times_that_belie_their_unit_are_not_stored_as_days(caplog, name, times):
    table = pd.DataFrame({"id": [f"P{time}" for time in times], "OS": 1, name: times})
    assert "os_days" not in stx.io.read_clinical(table)
    assert "unit is in doubt" in caplog.text


@pytest.mark.parametrize(
    ("name", "statuses", "events"),
    [
        ("s", ["0:Died of Other Causes", "1:Died of Disease", "0:Living"], [0, 1, 0]),
        ("s", ["0:Dead", "1:Alive"], [1, 0]),
        ("s", ["1:Alive", "2:Dead"], [0, 1]),
        ("DSS_STATUS", ["Died of Other Causes", "Died of Disease", "Living"], [0, 1, 0]),
        ("VITAL_STATUS", ["Died of Other Causes", "Died of Disease", "Living"], [1, 1, 0]),
    ],
)
def test_a_death_is_an_event_as_the_endpoint_has_it(name, statuses, events):
    table = pd.DataFrame({name: statuses, "t": 5})
    assert list(stx.io.parse_survival(table, time="t", event=name)["event"]) == events


@pytest.mark.parametrize(
    ("cell", "age"),
    [
        (">89", 90),
        (">=90", 90),
        ("\u2265 90", 90),
        ("90+", 90),
        ("90 or older", 90),
        ("<18", 17),
        ("missing", np.nan),
    ],
)
def test_an_open_end_leaves_age_a_number(cell, age):
    clinical = stx.io.read_clinical(pd.DataFrame({"id": list("abc"), "age": ["50", "61", cell]}))
    np.testing.assert_array_equal(clinical["age"], [50, 61, age])


@pytest.mark.parametrize(
    "cells", [["0", "1", "2", "3+"], ["<50", ">=50", "<50", "<50"], ["007", "12", "13", ">89"]]
)
def test_scores_bands_and_codes_stay_levels(cells):
    assert list(stx.io.read_clinical(pd.DataFrame({"id": list("abcd"), "x": cells}))["x"]) == cells
