import numpy as np
import pytest

import stratomics as stx


@pytest.mark.parametrize("covariates", [None, "age"])
def test_strata_and_the_overall_test_are_those_of_python(r, covariates):
    mdata, options = stx.datasets.tcga_acc(), {"covariates": covariates, "strata": "sex", "reference": "COC1"}
    ours, theirs = (survival(mdata, "COC", **options) for survival in (stx.tl.survival, stx.r.survival))

    assert theirs["overall"] == pytest.approx(ours["overall"], rel=1e-6, nan_ok=True)
    assert theirs["test"]["p_value"] == pytest.approx(ours["test"]["p_value"])
    assert theirs["params"]["strata"] == ["sex"]
    assert list(theirs["proportional_hazards"].index) == list(ours["proportional_hazards"].index)
    for part in ("proportional_hazards", "groups"):
        np.testing.assert_allclose(theirs[part], ours[part], rtol=1e-5)
