"""Score each cancer with the constants of the estimator that the other cancers choose.

python benchmarks/constants.py

The choice is the setting with the best mean ARI, over two views and all, in the other cancers' cohorts.
"""

import logging
from contextlib import ExitStack
from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd
from mudata import MuData
from threadpoolctl import threadpool_limits

import cohorts
from stratomics._models.constants import CONSTANTS
from stratomics._models.evidence import replication
from stratomics._models.psdf import estimator, space, subtypes
from stratomics.chains import Runner
from stratomics.stats.agreement import adjusted_rand

OF_SPACE = {"minor_variance": (0.25, 0.5, 1)}
OF_NUMBER = {"tolerance": (0, 0.05, 0.1), "least_excess": (0, 0.25)}


def using(**changes: float) -> ExitStack:
    stack = ExitStack()
    for module in (space, replication):
        stack.enter_context(patch.object(module, "CONSTANTS", CONSTANTS._replace(**changes)))
    return stack


def scores(mdata: MuData, views: list[str], runner: Runner) -> dict[tuple[float, ...], float]:
    published, found = pd.factorize(mdata.obs["published"])[0], {}
    for of_space in product(*OF_SPACE.values()):
        with using(**dict(zip(OF_SPACE, of_space, strict=True))):
            placed = subtypes.space_of(mdata, views, np.arange(mdata.n_obs), (0, 1))
        has_structure = subtypes.p_value_of(placed, runner) <= CONSTANTS.level
        replicated, by_number = replication.replicate(placed.points, runner), {}
        for of_number in product(*OF_NUMBER.values()):
            with using(**dict(zip(OF_NUMBER, of_number, strict=True))):
                number = replication.best_number(replicated)
            if number not in by_number:
                by_number[number] = adjusted_rand(published, estimator.divide(placed.factors, number, (0, 1)))
            found[*of_space, *of_number] = by_number[number] * has_structure
    return found


def main() -> None:
    logging.getLogger("stratomics").setLevel(logging.ERROR)
    cancers, columns = cohorts.scoreboard()["cancer"], {}
    with threadpool_limits(1), Runner("constants", n_jobs=1) as runner:
        for name in cancers.index:
            mdata = cohorts.read_scored(name, all_views=True)
            columns["two", name] = scores(mdata, list(mdata.mod)[:2], runner)
            columns["all", name] = scores(mdata, list(mdata.mod), runner)
    table = pd.DataFrame(columns).rename_axis([*OF_SPACE, *OF_NUMBER])
    print(table.T.groupby(level=0).mean().T.round(3).to_string())
    rows = {}
    for name, cancer in cancers.items():
        chosen = table.drop(columns=cancers.index[cancers == cancer], level=1).mean(axis=1).idxmax()
        rows[name] = {"chosen": chosen} | {views: table[views, name][chosen] for views in ("two", "all")}
    left_out = pd.DataFrame(rows).T
    print(left_out.to_string(), left_out[["two", "all"]].astype(float).agg(["mean", "sem"]), sep="\n")


if __name__ == "__main__":
    main()
