import signal
import subprocess
import sys
import tarfile
from itertools import pairwise
from pathlib import Path
from unittest.mock import Mock

import mudata
import numpy as np
import pandas as pd
import pytest

import stratomics as stx
from stratomics._core import answers
from stratomics.cli._messages import explain
from stratomics.cli._output import results_in

OUTPUTS = [
    *("descriptions.tsv", "features.tsv", "markers.tsv", "pathways.tsv"),
    *("report.html", "result.h5mu", "signature.json", "subtypes.tsv"),
]
SHORT = ("--chains", 2, "--sweeps", 20)
COMMAND = (sys.executable, "-m", "stratomics")


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def earlier(tmp_path):
    """A folder that holds an earlier run, and what is in it."""
    folder = tmp_path / "earlier"
    folder.mkdir()
    for name in [*OUTPUTS, "notes.txt"]:
        (folder / name).write_text(f"earlier {name}")
    return folder, contents(folder)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:.*var_names")
def test_the_example_gives_the_librarys_fit_and_says_which_files_hold_patients(
    shell, subtypes, acc_fit, tmp_path
):
    out = tmp_path / "new" / "folder"
    outcome = shell("run", "--example", "--out", out)
    assert outcome.status == 0
    assert outcome.out[-1] == f"Report: {out / 'report.html'}"
    assert sorted(contents(out)) == OUTPUTS
    (warning,) = (line for line in outcome.out if "hold patient data" in line)
    assert [name for name in OUTPUTS if name in warning] == ["report.html", "result.h5mu", "subtypes.tsv"]
    assert all(name in warning or b"A5J1" not in (out / name).read_bytes() for name in OUTPUTS)
    assert "p_value" not in pd.read_csv(out / "markers.tsv", sep="\t")
    assert set(pd.read_csv(out / "pathways.tsv", sep="\t")["direction"]) == {"up", "down"}
    assert pd.read_csv(out / "descriptions.tsv", sep="\t")["description"][0] in outcome.out[1]
    table = subtypes(out)
    assert list(table.columns[:3]) == ["subtype", "confidence", "p_fused"]
    assert table["subtype"].to_dict() == acc_fit.obs["psdf"].to_dict()
    features = pd.read_csv(out / "features.tsv", sep="\t")
    assert len(features) == sum(view.n_vars for view in acc_fit.mod.values())
    assert features["p_selected"].isna().equals(features["left_out"].notna())
    assert {"survival", "markers"} <= set(mudata.read_h5mu(out / "result.h5mu").uns["psdf"])


@pytest.mark.usefixtures("quick_report")
def test_options_reach_the_fit_and_the_findings(shell, subtypes, acc_files, acc_tables, tmp_path):
    genes = list(acc_tables["cn"].index)
    (tmp_path / "network.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in pairwise(genes)))
    (tmp_path / "sets.gmt").write_text(
        "".join(f"S{i}\t-\t" + "\t".join(genes[i::5]) + "\n" for i in range(5))
    )
    clinical = acc_tables["clinical"]
    relapse = pd.DataFrame({"wait": clinical["os_days"], "fate": clinical["os_event"].map({0: "a", 1: "b"})})
    relapse.assign(age=clinical["age"]).to_csv(tmp_path / "relapse.csv")
    outcome = shell(
        *("run", "--copy-number", acc_files["cn"], "--view", f"rna={acc_files['expression']}"),
        *("--clinical", tmp_path / "relapse.csv", "--time", "wait", "--event", "fate", "--event-values", "b"),
        *("--covariates", "age", "--network", tmp_path / "network.tsv", "--gene-sets", tmp_path / "sets.gmt"),
        *(
            "--kind",
            "cn=log_ratio",
            "--thresholds",
            "-0.5,0.5",
            "--quantiles",
            "0.3,0.7",
            "--max-features",
            60,
        ),
        *("--n-subtypes", 2, "--seed", 7, "--jobs", 1, *SHORT, "--out", tmp_path / "out"),
    )
    assert outcome.status == 0
    assert subtypes(tmp_path / "out")["subtype"].nunique() == 2
    result = stx.io.read_cohort(tmp_path / "out" / "result.h5mu")
    assert list(result["cn"].uns["thresholds"]) == [-0.5, 0.5]
    assert list(result["rna"].uns["quantiles"]) == [0.3, 0.7]
    assert result["rna"].var["selected"].sum() == 60
    fit = result.uns["psdf"]
    assert (fit["params"]["rng"], fit["diagnostics"]["n_chains"], fit["diagnostics"]["n_sweeps"]) == (
        7,
        2,
        20,
    )
    assert fit["survival"]["test"]["n_events"] == (clinical["os_event"] == 1).sum()
    assert "age" in set(fit["survival"]["cox"]["variable"])
    assert {"network_modules", "enrichment"} <= set(fit)


@pytest.mark.usefixtures("quick_report")
@pytest.mark.parametrize(
    ("options", "stored"),
    [
        (("--covariates", "age", "--strata", "sex"), {"covariates": ["age"], "time": "os_days"}),
        (("--outcome", "COC", "--event-values", "COC3"), {"outcome": "COC"}),
    ],
)
def test_a_guided_run_on_adjusted_values(shell, tmp_path, options, stored):
    adjusted = ("--adjust", "sex", "--keep", "C1A_C1B")
    assert shell("run", "--example", "--model", "guided", *adjusted, *options, "--out", tmp_path).status == 0
    result = stx.io.read_cohort(tmp_path / "result.h5mu")
    assert list(result["expression"].uns["adjustment"]["keep"]) == ["C1A_C1B"]
    fit = result.uns["guided"]
    assert {name: np.asarray(fit["params"][name]).tolist() for name in stored} == stored
    if "--strata" in options:
        assert list(fit["survival"]["params"]["strata"]) == ["sex"]


@pytest.mark.usefixtures("quick_report")
def test_a_guided_run_keeps_its_own_survival_analysis(shell, tmp_path, monkeypatch):
    again = Mock(wraps=stx.tl.survival, __name__="survival")
    monkeypatch.setattr(stx.tl, "survival", again)
    assert (
        shell("run", "--example", "--model", "guided", "--covariates", "age", "--out", tmp_path).status == 0
    )
    again.assert_not_called()
    survival = stx.io.read_cohort(tmp_path / "result.h5mu").uns["guided"]["survival"]
    assert list(survival["params"]["covariates"]) == ["age"]


@pytest.mark.usefixtures("quick_report")
def test_covariates_of_an_outcome_need_no_survival(shell, acc_files, acc_tables, tmp_path):
    acc_tables["clinical"][["COC", "age"]].to_csv(tmp_path / "clinical.csv")
    files = ("--expression", acc_files["expression"], "--clinical", tmp_path / "clinical.csv")
    options = ("--model", "guided", "--outcome", "COC", "--covariates", "age")
    assert shell("run", *files, *options, "--out", tmp_path).status == 0
    assert list(stx.io.read_cohort(tmp_path / "result.h5mu").uns["guided"]["added"]["covariates"]) == ["age"]


# Other tests leave threads in this process. The command's own has none when it forks.
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.usefixtures("quick_report")
def test_one_core_and_several_give_the_same_results_and_log(shell, acc_files, tmp_path, caplog):
    files = ("--copy-number", acc_files["cn"], "--expression", acc_files["expression"])
    runs = []
    for n_jobs in (1, 3):
        caplog.clear()
        options = ("--clinical", acc_files["clinical"], *SHORT, "--jobs", n_jobs, "--force")
        outcome = shell("run", *files, *options, "--out", tmp_path)
        texts = {name: held for name, held in contents(tmp_path).items() if name != "result.h5mu"}
        result = stx.io.read_cohort(tmp_path / "result.h5mu")
        tables = [
            answers.kept(result, "psdf", "associations"),
            answers.kept(result, "psdf", "confounding")["links"],
        ]
        runs.append((outcome, caplog.messages, texts, [table.to_csv() for table in tables]))
    assert runs[0] == runs[1]


@pytest.mark.usefixtures("quick_report")
def test_cis_selection_marks_the_same_genes_in_both_views(shell, tmp_path):
    assert (
        shell("run", "--example", "--select", "cis", "--max-features", 30, *SHORT, "--out", tmp_path).status
        == 0
    )
    features = pd.read_csv(tmp_path / "features.tsv", sep="\t")
    used = features[features["left_out"].isna()].groupby("view")["feature"].agg(set)
    assert used["cn"] == used["expression"]
    assert len(used["cn"]) == 30


@pytest.mark.slow
@pytest.mark.usefixtures("quick_report")
@pytest.mark.parametrize(
    "model", ["psdf", "mixed-factor", "product-multinomial", "simplex-factor", "two-stage"]
)
def test_every_model_runs_and_predicts_its_own_patients(shell, subtypes, acc_files, tmp_path, model):
    files = ("--copy-number", acc_files["cn"], "--expression", acc_files["expression"])
    files += ("--clinical", acc_files["clinical"])
    phenotypes = () if model == "psdf" else ("--phenotypes", "stage,sex,age", "--bands", "age=41")
    settings = ("--model", model, *phenotypes, "--n-subtypes", 2, "--chains", 4, "--sweeps", 100)
    assert shell("run", *files, *settings, "--out", tmp_path / "fit").status == 0
    if phenotypes:
        features = pd.read_csv(tmp_path / "fit" / "features.tsv", sep="\t")
        bands = features.loc[features["variable"] == "age", "level"].unique()
        assert ["41" in band for band in bands] == [True, True]
    outcome = shell("predict", tmp_path / "fit" / "result.h5mu", *files, "--out", tmp_path / "new")
    assert outcome.status == 0
    assert outcome.out[-1].endswith("subtypes.tsv")
    fitted, predicted = subtypes(tmp_path / "fit"), subtypes(tmp_path / "new")
    assert (fitted["subtype"] == predicted["subtype"]).mean() > 0.85


@pytest.mark.usefixtures("quick_report")
def test_predict_takes_one_patient_refuses_another_scale_and_spares_the_run(
    shell, subtypes, acc_tables, tmp_path
):
    fit, new = tmp_path / "fit", tmp_path / "new"
    shell("run", "--example", *SHORT, "--out", fit)
    one = acc_tables["expression"].iloc[:150, :1].set_axis(["=1+1"], axis=1)
    one.to_csv(tmp_path / "one.csv")
    (one * 0 + np.random.default_rng(0).normal(size=one.shape)).to_csv(tmp_path / "other.csv")
    (error,) = shell("predict", fit, "--expression", tmp_path / "other.csv", "--out", new).errors
    assert "not on the scale" in error
    assert "--scale recalibrate" in error
    assert not new.exists()
    (error,) = shell("predict", fit, "--expression", tmp_path / "one.csv", "--out", fit, "--force").errors
    assert "would be lost" in error
    assert shell("predict", fit, "--expression", tmp_path / "one.csv", "--out", new).status == 0
    assert list(subtypes(new).dropna(subset="subtype").index) == ["'=1+1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "exactly one of --example"),
        (("--example", "--expression", "x"), "exactly one of --example"),
        (("--expression", "absent.tsv"), "absent.tsv does not exist"),
        (("--view", "nameless.tsv"), "expected NAME=FILE"),
        (("--expression", "a", "--view", "expression=b"), "given twice"),
        (("--example", "--chains", "0"), "--chains: must be a whole number of at least 1"),
        (("--example", "--model", "mixed-factor"), "needs --phenotypes"),
        (("--example", "--model", "mixed-factor", "--phenotypes", "height"), "'height'"),
        (("--example", "--phenotypes", "age"), "psdf takes no --phenotypes"),
        *(
            (("--example", "--model", "guided", option, "2"), f"guided takes no {option}, which is for")
            for option in ("--chains", "--sweeps", "--scheduler", "--checkpoint")
        ),
        (("--expression", __file__, "--n-topics", "2"), "psdf takes no --n-topics"),
        (("--example", "--bands", "age=40"), "--bands is for columns in --phenotypes"),
        (
            ("--example", "--model", "two-stage", "--phenotypes", "age", "--bands", "age=old"),
            "must be numbers",
        ),
        (("--example", "--time", "os_days"), "go together"),
        (("--example", "--time", "days", "--event", "os_event"), "--time must be one of"),
        (("--example", "--time", "os_days", "--event", "histology"), "--event-values"),
        (("--example", "--kind", "expression=calls"), "whole numbers from -2 to 2"),
        (("--example", "--fusion-prior", "1.5"), "from 0 to 1"),
    ],
)
def test_a_slip_gets_one_line_and_no_output(shell, tmp_path, arguments, message):
    outcome = shell("run", *arguments, "--out", tmp_path / "a" / "b")
    assert (outcome.status, outcome.out, len(outcome.errors)) == (2, [], 1)
    assert message in outcome.errors[0]
    assert not contents(tmp_path)


def test_a_refusal_names_the_shells_options():
    error = stx.InputError("Prepare with kinds={'rna': 'counts'}, or keep_sex_chromosomes=True.")
    assert explain(error) == "Prepare with --kind rna=counts, or --keep-sex-chromosomes."


@pytest.mark.parametrize(
    "damage", ["empty", "binary", "short row", "text", "wrong kind", "strangers", "archive"]
)
def test_a_broken_file_is_named_and_leaves_no_output(shell, acc_files, tmp_path, damage):
    good = acc_files["expression"].read_bytes()
    broken = tmp_path / "broken.tsv"
    arguments = ("--copy-number", acc_files["cn"], "--expression", broken)
    if damage == "archive":
        broken = tmp_path / "broken.tar.gz"
        with tarfile.open(broken, "w:gz") as archive:
            archive.add(acc_files["expression"].parent, "study")
        arguments, good = (broken,), broken.read_bytes()
    header, body = good.split(b"\n", 1)
    spoiled = {
        "empty": b"",
        "binary": bytes(range(256)) * 20,
        "short row": good[:-200],
        "text": good[:-1].rsplit(b"\t", 1)[0] + b"\tpending\n",
        "wrong kind": acc_files["clinical"].read_bytes(),
        "strangers": header.replace(b"TCGA-", b"other_") + b"\n" + body,
        "archive": good[: len(good) // 2],
    }
    broken.write_bytes(spoiled[damage])
    outcome = shell("run", *arguments, "--out", tmp_path / "out")
    assert (outcome.status, len(outcome.errors)) == (2, 1)
    assert ("other_" if damage == "strangers" else broken.name) in outcome.errors[0]
    assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("quick_report")
def test_results_are_replaced_only_with_force(shell, earlier):
    folder, before = earlier
    assert "--force" in shell("run", "--example", "--out", folder).errors[0]
    as_input = ("--example", "--clinical", folder / "subtypes.tsv", "--force")
    assert "is an input" in shell("run", *as_input, "--out", folder).errors[0]
    assert contents(folder) == before
    (folder / "subtypes.tsv").chmod(0o600)
    assert shell("run", "--example", *SHORT, "--out", folder, "--force").status == 0
    assert [name for name, held in contents(folder).items() if held == before[name]] == ["notes.txt"]
    assert (folder / "subtypes.tsv").stat().st_mode & 0o777 == 0o600


def test_a_failing_analysis_or_report_does_not_lose_the_fit(shell, earlier, monkeypatch, caplog):
    folder, _ = earlier
    for module, name in ((stx.report, "write"), (stx.tl, "survival")):
        monkeypatch.setattr(module, name, lambda *_, **__: 1 / 0)
    outcome = shell("run", "--example", "--covariates", "age", *SHORT, "--out", folder, "--force")
    assert (outcome.status, outcome.out[-1]) == (0, "No report could be written.")
    assert "The survival analysis failed" in caplog.text
    assert set(contents(folder)) == {*OUTPUTS, "notes.txt"} - {"descriptions.tsv", "report.html"}
    assert "psdf" in stx.io.read_cohort(folder / "result.h5mu").obs


@pytest.mark.usefixtures("quick_report")
def test_a_disk_that_fills_at_the_last_file_damages_nothing(shell, earlier, monkeypatch):
    folder, before = earlier
    replace = Path.replace

    def fill_up(draft, path):
        if path.name == "markers.tsv":
            raise OSError(28, "No space left on device")
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", fill_up)
    (error,) = shell("run", "--example", *SHORT, "--out", folder, "--force").errors
    assert f"{folder / 'markers.tsv'}: No space left" in error
    assert contents(folder) == before


def test_a_second_run_into_one_folder_is_refused_and_disturbs_nothing(shell, tmp_path):
    out = tmp_path / "out"
    with results_in(out, ["subtypes.tsv"], force=False, inputs=[]) as drafts:
        (drafts / "subtypes.tsv").write_text("first")
        assert "Another run" in shell("run", "--example", "--out", out, "--force").errors[0]
    assert contents(out) == {"subtypes.tsv": b"first"}


@pytest.mark.usefixtures("quick_report")
@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_earlier_results_whole(shell, earlier, stop):
    folder, before = earlier
    command = [
        *COMMAND,
        "run",
        "--example",
        "--chains",
        "2",
        "--sweeps",
        "200000",
        "--out",
        folder,
        "--force",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("mutations:"))
        process.send_signal(stop)
        said = process.stderr.read()
    assert {name: held for name, held in contents(folder).items() if held} == before
    if stop == signal.SIGKILL:
        shell("run", "--example", *SHORT, "--out", folder, "--force", "--n-subtypes", 3)
    else:
        # Python may end an interrupted process by the signal itself, which a shell also reports as 130.
        assert process.returncode in {130, -signal.SIGINT}
        assert said.splitlines()[-1] == "stratomics: interrupted; no results were written."
    assert set(contents(folder)) == set(before)


@pytest.mark.parametrize(
    "arguments", [["--help"], ["run", "--help"], ["run", "--example", "--out", "earlier"]]
)
def test_help_and_a_refusal_load_nothing_heavy(earlier, arguments):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=earlier[0].parent, check=False)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "stratomics.cli" in loaded
    assert not loaded & {"numba", "numpy", "pandas"}
    assert done.returncode == (0 if "--help" in arguments else 2)


def test_a_process_of_its_own_reads_a_saved_r_object(subtypes, acc_tables, tmp_path):
    """Only there does the command decide which libraries may load."""
    import rdata

    expression = acc_tables["expression"].rename_axis(None)
    expression.index, expression.columns = (axis.astype(object) for axis in expression.axes)
    rdata.write_rds(tmp_path / "rna.rds", expression)
    signature = stx.tl.signature(stx.datasets.tcga_acc(), key="C1A_C1B", views="expression")
    stx.io.write_signature(signature, tmp_path / "signature.json")
    command = [*COMMAND, "predict", "signature.json", "--expression", "rna.rds", "--out", "new"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert subtypes(tmp_path / "new")["subtype"].count() == expression.shape[1]


@pytest.mark.usefixtures("quick_report")
@pytest.mark.slow
def test_a_real_study_runs_to_subtypes_on_copy_number_and_mutations(shell, subtypes, test_data, tmp_path):
    assert (
        shell("run", test_data / "formats" / "cbioportal_nsclc_pd1_msk_2018", "--out", tmp_path).status == 0
    )
    table = subtypes(tmp_path)
    assert table["subtype"].notna().sum() == 240
    assert {"cluster_cn", "cluster_mutations"} <= set(table.columns)
