import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import stratomics as stx
from real_r import has_r_package, require_r

CLASSES = {3: ["probloss", "probnorm", "probgain"]}
CLASSES[4] = [*CLASSES[3], "probamp"]
CLASSES[5] = [*CLASSES[4], "probdloss"]


@pytest.fixture(scope="module")
def folder(test_data):
    return test_data / "cghcall"


@pytest.fixture(params=["saved", "live"])
def source(request, folder):
    if request.param == "saved":
        return lambda name: folder / f"{name}.rds"
    require_r(rpy2=True)
    from rpy2 import rinterface

    return lambda name: rinterface.baseenv["readRDS"](str(folder / f"{name}.rds"))


def expected(folder, name):
    # By default pandas 2 drops a number's last digits.
    exact = {"float_precision": "round_trip"} if pd.__version__.startswith("2.") else {}
    return pd.read_csv(folder / f"{name}.tsv.gz", sep="\t", index_col=0, **exact)


def assert_values(view, values, table):
    assert list(view.obs_names) == list(table.columns)
    assert list(view.var_names) == list(table.index.astype(str))
    np.testing.assert_array_equal(values, table.to_numpy().T)


def assert_positions(view, table):
    assert list(view.var["chromosome"]) == list(table["Chromosome"].astype(str))
    np.testing.assert_array_equal(view.var[["start", "end"]], table[["Start", "End"]])


@pytest.mark.parametrize("nclass", CLASSES)
def test_calls_have_exactly_the_expected_values(folder, source, nclass):
    stem = f"cghCall_nclass{nclass}"
    view = stx.r.from_cghcall(source(stem), build="hg18")
    assert dict(view.uns) == {"kind": "calls", "nclass": nclass, "build": "hg18"}
    assert set(view.layers) - {None} == {"copynumber", "segmented", *CLASSES[nclass]}
    assert_values(view, view.X, expected(folder, f"{stem}.calls"))
    assert not np.signbit(view.X[view.X == 0]).any()
    for layer in ("copynumber", "segmented", *CLASSES[nclass]):
        assert_values(view, view.layers[layer], expected(folder, f"{stem}.{layer}"))
    assert_positions(view, expected(folder, f"{stem}.features"))


def test_regions(folder, source):
    view = stx.r.from_cghcall(source("cghRegions"))
    assert_values(view, view.X, expected(folder, "cghRegions.regions"))
    features = expected(folder, "cghRegions.features")
    assert_positions(view, features)
    np.testing.assert_array_equal(view.var[["Nclone", "AveDist"]], features[["Nclone", "AveDist"]])


def test_qdnaseq(folder, source):
    table = expected(folder, "cghCall_from_QDNAseq.expected")
    converted = stx.r.from_cghcall(source("cghCall_from_QDNAseq"))
    assert_positions(converted, table)
    np.testing.assert_array_equal(converted.X[0], table["calls"])
    for layer in set(table) & set(converted.layers):
        np.testing.assert_allclose(converted.layers[layer][0], table[layer], rtol=1e-14)

    view = stx.r.from_cghcall(source("QDNAseqCopyNumbers_called"))
    assert np.isnan(view.X).sum() == 678
    np.testing.assert_array_equal(view[:, table.index].X[0], table["calls"])


def test_objects_not_yet_called_are_log_ratios(folder, source):
    raw, segmented = (stx.r.from_cghcall(source(name)) for name in ("cghRaw", "cghSeg"))
    assert raw.uns["kind"] == segmented.uns["kind"] == "log_ratio"
    # R's own parser made these from the text, and rounds three of them differently.
    ratios = expected(folder, "wilting_input").loc[raw.var_names, raw.obs_names]
    np.testing.assert_allclose(raw.X.T, ratios, rtol=1e-15)
    np.testing.assert_allclose(segmented.X.T, expected(folder, "cghCall_nclass5.segmented"), atol=5.01e-4)


@pytest.mark.parametrize("name", ["cghCall_legacy_WiltingCalled", "QDNAseqCopyNumbers_called", "cghSeg"])
def test_objects_without_expected_tables_equal_what_r_reads(folder, source, name):
    require_r(rpy2=True)
    from rpy2 import robjects

    view = stx.r.from_cghcall(source(name))
    read = robjects.r("function(path) as.list(attr(readRDS(path), 'assayData'))")(str(folder / f"{name}.rds"))
    for element, values in zip(read.names, read, strict=True):
        np.testing.assert_array_equal(
            view.X if element == "calls" else view.layers[element], np.array(values).T
        )


def test_the_unexpanded_list_names_the_missing_step(source):
    with pytest.raises(stx.InputError, match="ExpandCGHcall"):
        stx.r.from_cghcall(source("CGHcall_unexpanded_nclass5"))


def test_a_saved_object_needs_no_r_and_is_ready_for_a_model(folder, tmp_path):
    script = """
import sys, stratomics as stx
mdata = stx.io.make_cohort({"cn": stx.r.from_cghcall(sys.argv[1])})
stx.pp.discretize(mdata)
stx.io.write(mdata, "cohort.h5mu")
assert "rpy2" not in sys.modules
print(*mdata["cn"].uns["levels"])
"""
    command = [sys.executable, "-c", script, folder / "cghCall_nclass5.rds"]
    done = subprocess.run(command, cwd=tmp_path, env={"PATH": ""}, capture_output=True, text=True)
    assert done.stdout.split() == ["-1.0", "0.0", "1.0"], done.stderr


def small_view():
    var = pd.DataFrame({"chromosome": "1", "start": [1, 2], "end": [2, 3]}, index=["a", "b"])
    return AnnData(np.zeros((2, 2)), obs=pd.DataFrame({"purity": [0.5, np.nan]}, index=["p", "q"]), var=var)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cellularity": 70}, "at most 1, not 70"),
        ({"cellularity": [0.5] * 3}, "3 values for 2 samples"),
        ({"cellularity": "purity"}, "'q'"),
        ({"cellularity": {"q": 0.5}}, "'p'"),
        ({"nclass": 6}, "nclass"),
        ({"options": {"segment": {}}}, "segmentData"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    with pytest.raises(stx.InputError, match=cause):
        stx.r.cghcall(small_view(), **options)


def test_where_cghcall_is_absent_or_fails_the_alternative_is_named():
    require_r(rpy2=True)
    cause = "CGHcall failed" if has_r_package("CGHcall") else "CGHcall is not installed"
    with pytest.raises(stx.InputError, match=rf"{cause}.*pp\.discretize"):
        stx.r.cghcall(small_view())


@pytest.fixture
def wilting(folder):
    if not has_r_package("CGHcall"):
        pytest.skip("CGHcall is not installed; it comes from Bioconductor only")
    require_r(rpy2=True)
    return expected(folder, "wilting_input").reset_index()


def test_the_real_pipeline_gives_the_stored_calls(folder, wilting):
    from rpy2 import robjects

    draw = robjects.r("set.seed(5); first <- runif(1); set.seed(5); first")[0]
    segmentation = {"relSDlong": 5, "undo.splits": "sdundo", "undo.SD": 3}
    view = stx.r.cghcall(wilting, options={"preprocess": {"nchrom": 22}, "segmentData": segmentation}, rng=1)
    assert_values(view, view.X, expected(folder, "cghCall_nclass5.calls"))
    for layer in ("copynumber", "segmented", *CLASSES[5]):
        assert_values(view, view.layers[layer], expected(folder, f"cghCall_nclass5.{layer}"))
    assert robjects.r("runif(1)")[0] == draw


def test_cellularity_reaches_the_sample_that_it_names(folder, wilting):
    samples = list(wilting.columns[4:])
    cellularity = {name: 0.5 if name == samples[1] else 1 for name in reversed(samples)}
    view = stx.r.cghcall(wilting, cellularity=cellularity, nclass=3)
    assert view.uns["nclass"] == 3
    stored = expected(folder, "cghCall_nclass3.copynumber").to_numpy().T
    widening = view.layers["copynumber"].std(axis=1) / stored.std(axis=1)
    assert widening[1] > 1.5
    np.testing.assert_allclose(np.delete(widening, 1), 1, atol=0.01)
