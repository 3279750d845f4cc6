"""Default fits on TCGA cohorts. The floors lie below the scoreboard's figures, to catch a real loss."""

import numpy as np
import pytest
from anndata import concat
from sklearn.metrics import adjusted_rand_score

import cohorts
import stratomics as stx

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("test_data")]


def subtypes(mdata, **options):
    stx.pp.discretize(mdata)
    stx.tl.psdf(mdata, **options)
    return mdata.obs["psdf"].cat.codes.to_numpy()


def published(name, mdata, labels):
    return cohorts.agreement(adjusted_rand_score, labels, mdata.obs[cohorts.COHORTS[name].published])


@pytest.mark.parametrize(("name", "floor"), [("LGG", 0.8), ("BRCA", 0.33)])
def test_two_seeds_find_the_published_subtypes(name, floor):
    mdata = cohorts.read(name)
    first, second = subtypes(mdata, rng=0), subtypes(mdata, rng=1)
    assert 3 <= first.max() + 1 <= 12
    assert adjusted_rand_score(first, second) >= 0.9
    assert published(name, mdata, first) >= floor
    if name == "LGG":
        assert stx.tl.survival(mdata, n_permutations=0)["test"]["p_value"] < 1e-25


def test_repeating_a_chromosome_leaves_the_subtypes(test_data):
    genes = test_data / "reference" / "genes_hg19.tsv.gz"
    mdata = cohorts.read("LGG", genes=genes, build="hg19", genes_build="hg19")
    mdata = cohorts.among(mdata, mdata.obs_names[::2])
    views = {}
    for name, view in mdata.mod.items():
        repeated = view[:, view.var["chromosome"] == "8"]
        assert repeated.n_vars > 20
        views[name] = concat([view, *[repeated] * 9], axis=1, index_unique="-", uns_merge="first")
    assert adjusted_rand_score(subtypes(mdata), subtypes(stx.io.make_cohort(views))) >= 0.9


def test_small_cohorts_show_the_glioma_groups():
    whole, rng = cohorts.read("LGG"), np.random.default_rng(0)
    parts = [cohorts.among(whole, whole.obs_names[rng.permutation(whole.n_obs)[:120]]) for _ in range(3)]
    assert np.mean([published("LGG", part, subtypes(part)) for part in parts]) >= 0.65
