"""The other methods, each as a function from views (patients in rows) and a seed to labels."""

import contextlib
import importlib.util
import io
import resource
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import laplacian
from sklearn.cluster import KMeans, spectral_clustering
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score

NUMBERS = range(2, 11)
"""The numbers of subtypes among which a peer chooses."""


Peer = Callable[[list[np.ndarray], int], np.ndarray]


def standardised(view: np.ndarray) -> np.ndarray:
    """A patient who lacks the view is put at its mean."""
    return np.nan_to_num((view - np.nanmean(view, axis=0)) / np.nanstd(view, axis=0))


def _by_silhouette(points: np.ndarray, seed: int) -> np.ndarray:
    def cut(n_subtypes: int) -> np.ndarray:
        return KMeans(n_subtypes, n_init=10, random_state=seed).fit_predict(points)

    return max(map(cut, NUMBERS), key=lambda labels: silhouette_score(points, labels))


def pca(views: list[np.ndarray], seed: int) -> np.ndarray:
    joined = np.hstack([standardised(view) / np.sqrt(view.shape[1]) for view in views])
    return _by_silhouette(PCA(10, random_state=seed).fit_transform(joined), seed)


def mofa_factors(views: list[np.ndarray], seed: int, n_iterations: int = 1000) -> np.ndarray:
    from mofapy2.run.entry_point import entry_point

    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        model = entry_point()
        model.set_data_options(scale_views=True)
        model.set_data_matrix([[view.copy()] for view in views], likelihoods=["gaussian"] * len(views))
        model.set_model_options(factors=10)
        model.set_train_options(seed=seed + 1, quiet=True, iter=n_iterations)
        model.build()
        model.run()
    return model.model.nodes["Z"].getExpectation()


def mofa(views: list[np.ndarray], seed: int) -> np.ndarray:
    return _by_silhouette(mofa_factors(views, seed, n_iterations=50), seed)


def snf(views: list[np.ndarray], seed: int) -> np.ndarray:
    import snf2

    fused = snf2.fuse([snf2.make_affinity(standardised(view)) for view in views])
    gaps = np.diff(np.linalg.eigvalsh(laplacian(fused, normed=True)))
    number = max(NUMBERS, key=lambda number: gaps[number - 1])
    return spectral_clustering(fused, n_clusters=number, random_state=seed)


def latent_classes(calls: np.ndarray, n_classes: int, seed: int, **options: Any) -> Any:
    from stepmix import StepMix

    model = StepMix(n_classes, measurement="categorical", random_state=seed, progress_bar=0, **options)
    with warnings.catch_warnings(action="ignore"):
        return model.fit(calls)


def _in_r(package: str) -> Peer:
    def fit(views: list[np.ndarray], seed: int) -> np.ndarray:
        with tempfile.TemporaryDirectory() as folder:
            for position, view in enumerate(views):
                np.where(np.isnan(view), np.nan, standardised(view)).tofile(Path(folder, f"view{position}"))
            script = Path(__file__).with_name("peers.R")
            command = ["Rscript", script, package, folder, str(len(views[0])), str(seed)]
            subprocess.run(command, check=True, capture_output=True)
            return pd.read_csv(Path(folder, "labels.csv"))["x"].to_numpy()

    return fit


def _r_has(package: str) -> bool:
    command = ["Rscript", "-e", f"quit(status = !nzchar(system.file(package = '{package}')))"]
    return bool(shutil.which("Rscript")) and subprocess.run(command, check=False).returncode == 0


def installed() -> dict[str, Peer]:
    modules = {"PCA": ("sklearn", pca), "SNF": ("snf2", snf), "MOFA": ("mofapy2", mofa)}
    found = {name: method for name, (module, method) in modules.items() if importlib.util.find_spec(module)}
    return found | {
        package: _in_r(package) for package in ("NEMO", "ConsensusClusterPlus") if _r_has(package)
    }


def cpu_seconds() -> float:
    """Of this process and of the programs that it has waited for."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def peak_bytes() -> int:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
