"""The real cohort that ships with the package."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from ..io import make_cohort

_FOLDER = Path(__file__).with_name("acc")
_KINDS = {"cn": "calls", "expression": "continuous", "mutations": "binary"}


def _table(name: str, **options: Any) -> pd.DataFrame:
    return pd.read_csv(_FOLDER / f"{name}.tsv.gz", sep="\t", index_col=0, **options).rename_axis(None)


def tcga_acc() -> MuData:
    """Adrenocortical carcinoma from The Cancer Genome Atlas: 92 patients, three views, survival.

    Taken from ``miniACC`` of the Bioconductor package MultiAssayExperiment (Artistic-2.0); the data
    and the published subtypes are the TCGA Research Network's (Zheng et al. 2016, PubMed 27165744).

    Returns
    -------
    MuData
        Not yet discretised. Each view holds only the patients who were measured. As in
        ``miniACC``, no gene is mutated in more than one patient, so that view carries no subtype.

        ``"cn"``
            GISTIC calls from -2 to 2; 90 patients, 198 genes.
        ``"expression"``
            Normalised RSEM, not logged; 79 patients, 198 genes.
        ``"mutations"``
            1 where a gene has a non-silent mutation; 90 patients, 97 genes.

        Each ``var`` has ``chromosome`` and ``cytoband``. ``obs`` has ``age``, ``sex``, ``stage``,
        ``t_stage``, ``n_stage``, ``residual_tumor``, ``histology``, ``purity``, ``ploidy``, overall survival
        (``os_days``, ``os_event``), the published integrated subtypes (``COC``) and those published for
        single platforms (``C1A_C1B``, ``mrna_cluster``, ``cn_cluster``, ``methylation_cluster``).

    Examples
    --------
    >>> import stratomics as stx
    >>> stx.datasets.tcga_acc()["cn"].shape
    (90, 198)
    """
    genes = _table("genes", dtype=str)
    views = {}
    for name, kind in _KINDS.items():
        values = _table(name)
        views[name] = AnnData(
            np.ascontiguousarray(values, dtype=np.float32),
            obs=pd.DataFrame(index=values.index),
            var=genes.reindex(values.columns, fill_value=""),
            uns={"kind": kind},
        )
    clinical = _table("clinical")
    words = clinical.select_dtypes(exclude="number")
    return make_cohort(views, clinical.astype(dict.fromkeys(words, "category")))
