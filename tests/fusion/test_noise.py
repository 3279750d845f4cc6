"""Independent calls and mutations, however lopsided, are no subtypes."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import stratomics as stx
from stratomics._models.psdf.subtypes import has_structure
from stratomics.stats.independence import independence_p_value


def test_the_test_of_independence_holds_its_level_and_sees_a_shared_factor():
    rng = np.random.default_rng(0)
    rates = rng.uniform(0.05, 0.5, 40)
    noise = np.where(rng.random((400, 60, 40)) < 0.05, np.nan, rng.random((400, 60, 40)) < rates)
    assert 0.02 < np.mean([independence_p_value(values) < 0.05 for values in noise]) < 0.09
    shared = rng.random((60, 40)) < rates * rng.choice([0.3, 1.7], (60, 1))
    assert independence_p_value(shared.astype(float)) < 0.001


@pytest.mark.parametrize(("kind", "levels"), [("calls", [-1, 0, 1]), ("binary", [0, 1])])
def test_lopsided_noise_is_one_cloud(kind, levels):
    found = []
    for rng in map(np.random.default_rng, range(30)):
        calls = np.where(rng.random((60, 40)) < 0.3, rng.choice(levels, (60, 40)), rng.choice(levels, 40))
        frame = pd.DataFrame(calls, dtype="float32").rename(index="p{}".format, columns="g{}".format)
        found.append(has_structure(stx.io.make_cohort({"v": AnnData(frame, uns={"kind": kind})}), ["v"]))
    assert sum(found) <= 3
