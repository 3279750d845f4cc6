"""A cohort that holds one of everything, and a strict comparison."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData
from scipy import sparse

import stratomics as stx
from stratomics._r_exchange._from_r import from_r
from stratomics._r_exchange._to_r import to_r


def _varied() -> MuData:
    ids = ["TCGA-A1-A0SB-01", "1A2", "NA", "007"]
    obs = pd.DataFrame(
        {
            "number": np.array([0.1, np.nan, np.inf, -1], dtype=np.float32),
            "count": pd.array([1, None, 3, 4], dtype="Int16"),
            "flag": pd.array([True, None, False, True], dtype="boolean"),
            "text": ["Ünï", np.nan, "NA", ""],
            "stage": pd.Categorical(["II", None, "I", "NA"], ["II", "I", "NA", "unused"], ordered=True),
            "batch": pd.Categorical([2, 1, 2, None]),
        },
        index=pd.Index(ids, dtype=object, name="patient"),
    )
    dense = AnnData(np.array([[0.1, np.nan], [2, 3], [4, 5]], dtype=np.float32), obs=obs.iloc[[2, 0, 1], :0])
    dense.var_names = ["TP53", "MYC"]
    dense.layers["calls"] = np.ones((3, 2), dtype=np.int8)
    dense.varm["cut_points"] = np.array([[0.5], [1.5]])
    dense.raw = dense.copy()
    thin = AnnData(sparse.csr_matrix(np.eye(4, 1, dtype=np.float32)), obs=obs[[]])
    thin.var_names = ["TP53"]
    mdata = stx.io.make_cohort({"dense": dense, "thin": thin}, obs)
    mdata.var["symbol"] = ["a", "b", "c"]
    mdata.obsm["levels"] = mdata.obs[["stage"]]
    mdata.obsp["neighbours"] = sparse.csr_matrix(np.eye(4))
    mdata.uns["record"] = {
        "draws": np.arange(24, dtype=np.uint8).reshape(2, 3, 4),
        "mask": np.array([[True, False]]),
        "one": np.array([1.0]),
        "none": np.empty((0, 3), dtype=np.int16),
        "edges": np.array([-(2**31), 2**31]),
        "state": np.array([2**64 - 1], dtype=np.uint64),
        "scalars": {"whole": 4, "real": 4.0, "seed": 2**63 - 1, "yes": True, "text": "a", "nothing": None},
        "lists": {"one": ["cn"], "empty": [], "mixed": [1, "a", [2.5]], "mapping": {}},
        "table": pd.DataFrame({"p": [0.5, 0.25]}, index=pd.Index([2, 3], name="n")),
        "no_rows": pd.DataFrame({"p": np.empty(0), "group": pd.Categorical([], ["1"])}),
    }
    return mdata


def _assert_same(left: Any, right: Any) -> None:
    if isinstance(left, MuData | AnnData):
        own = ("mod",) if isinstance(left, MuData) else ("X", "layers")
        for field in (*own, "obs", "var", "obsm", "varm", "obsp", "varp", "uns"):
            _assert_same(getattr(left, field), getattr(right, field))
        if isinstance(left, AnnData) and left.raw is not None:
            _assert_same(left.raw.X, right.raw.X)
    elif isinstance(left, Mapping):
        assert set(left) == set(right)
        for key in left:
            _assert_same(left[key], right[key])
    elif isinstance(left, pd.DataFrame):
        pd.testing.assert_frame_equal(left, right, check_exact=True, check_column_type=False)
    elif sparse.issparse(left):
        assert left.format == right.format
        _assert_same(left.toarray(), right.toarray())
    elif isinstance(left, np.ndarray):
        np.testing.assert_array_equal(left, right, strict=True)
    else:
        assert repr(left) == repr(right)


def varied() -> dict[str, Any]:
    return to_r(_varied())


def is_varied(node: dict[str, Any]) -> bool:
    _assert_same(_varied(), from_r(node))
    return True
