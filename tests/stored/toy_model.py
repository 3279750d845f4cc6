"""A whole model in one module: patients above or below the median of their mean call."""

import numpy as np
import pandas as pd

from stratomics._core import store
from stratomics._core.views import coded_view
from stratomics._models.protocol import Field, Model


def score(mdata):
    codes = np.ma.masked_less(coded_view(mdata, "expression").codes, 0)
    return codes.mean(axis=1).filled(np.nan)


def halves(mdata, key_added="halves"):
    key, scores = store.new_key(mdata, key_added), score(mdata)
    cut = float(np.nanmedian(scores))
    labels = store.as_labels(np.where(np.isnan(scores), -1, scores > cut))
    store.record_fit(
        mdata,
        key,
        model="halves",
        params={"views": ["expression"]},
        columns={"subtype": labels, "confidence": np.where(labels.isna(), np.nan, 1.0), "score": scores},
        features={"expression": mdata.mod["expression"].var_names},
        cut=cut,
    )


class Halves(Model):
    name = function = "halves"
    own_fields = {"score": Field("score", "Mean call", "The mean level of expression.")}  # noqa: RUF012

    def assign(self, fit, new):
        scores = score(new)
        above = np.where(np.isnan(scores), np.nan, scores > fit.record["cut"])
        return pd.DataFrame({"1": 1 - above, "2": above, "score": scores}, index=new.obs_names)

    def method(self, fit):
        return "Patients were split at the median of their mean call."
