"""Whether something stored still holds: the record of a step's arguments, and of what it read.

Calls, selections, fits and findings all keep such a record. Each thing read has a digest for every patient,
which does not depend on the order of patients or features, nor on the types that a file or R gives back.
"""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._base.log import examples
from .blocks import row_blocks

Record = dict[str, Any]
Value = TypeVar("Value")
_NOT_SETTINGS = frozenset({"mdata", "copy", "n_jobs", "client", "checkpoint"})
_memo: ContextVar[dict[Any, Any] | None] = ContextVar("digests", default=None)


class Read(NamedTuple):
    """Columns of `obs`; or a view's values or calls, for the features in `names` (None: all)."""

    part: str
    view: str | None = None
    names: Sequence[str] | None = None


def columns(names: Iterable[str]) -> list[Read]:
    listed = [str(name) for name in names]
    return [Read("columns", None, listed)] if listed else []


def values(view: str, features: Iterable[str] | None = None) -> Read:
    return Read("values", view, None if features is None else [str(name) for name in features])


def calls(view: str, features: Iterable[str] | None = None) -> Read:
    return values(view, features)._replace(part="calls")


def record(mdata: MuData, arguments: Mapping[str, Any], reads: Sequence[Read]) -> Record:
    """What to store beside a result. Large arguments are kept too, so that the step can be redone."""
    settings = {name: value for name, value in arguments.items() if name not in _NOT_SETTINGS}
    tables = {name: settings.pop(name) for name in list(settings) if isinstance(settings[name], pd.DataFrame)}
    return {
        "arguments": json.dumps(settings, default=_plain),
        "tables": {name: table.copy() for name, table in tables.items()},
        "reads": json.dumps(reads),
        "digests": {str(position): _digests(mdata, read) for position, read in enumerate(reads)},
    }


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, Iterable) else str(value)


def arguments_of(stored: Record) -> dict[str, Any]:
    """The arguments with which to redo a step."""
    arguments = {**json.loads(stored["arguments"]), **stored.get("tables", {})}
    return {name: value for name, value in arguments.items() if name not in _NOT_SETTINGS}


def reads_of(stored: Record) -> list[Read]:
    return [Read(*read) for read in json.loads(stored["reads"])]


def change(mdata: MuData, stored: Record, *, subset_holds: bool) -> str:
    """What has changed since the record was made, as in "the values of view 'cn'"; empty if nothing has.

    With `subset_holds`, leaving patients out is no change: their calls and labels stay what they were.
    """
    for position, read in enumerate(reads_of(stored)):
        now, then = _digests(mdata, read), np.ravel(stored["digests"][str(position)])
        if now is None or not np.isin(now, then).all() or not (subset_holds or len(now) == len(then)):
            if read.view is None:
                return f"the patients or the columns {examples(read.names or (), 6)}"
            return f"the patients, features or {read.part} of view {read.view!r}"
    return ""


@contextmanager
def unchanging() -> Iterator[None]:
    """Digest each matrix only once, within a block that replaces none and moves no feature."""
    outer = _memo.get()
    token = _memo.set({} if outer is None else outer)
    try:
        yield
    finally:
        _memo.reset(token)


def once(view: AnnData, name: Hashable, work: Callable[[AnnData], Value]) -> Value:
    """`work` on a view; within `unchanging`, what it gave before under that name."""
    memo = _memo.get()
    if memo is None:
        return work(view)
    if (id(view), name) not in memo:
        # The view is kept too, so that its id is not given to another.
        memo[id(view), name] = view, work(view)
    value: Value = memo[id(view), name][1]
    return value


def _digests(mdata: MuData, read: Read) -> np.ndarray | None:
    """31 bits for each patient, which R can hold. None if what was read is gone."""
    if read.view is None:
        # mudata's own reader leaves a "/" in a name as io.write stored it.
        stored = {str(name).replace("%2F", "/"): name for name in mdata.obs.columns}
        if not set(read.names or ()) <= set(stored):
            return None
        hashes = np.column_stack([_known_hashes(mdata.obs[stored[name]]) for name in read.names or ()])
        return _short(hashes @ (_hashes(read.names or ()) | np.uint64(1)))
    if read.view not in mdata.mod:
        return None
    features = None if read.names is None else tuple(read.names)
    return once(mdata.mod[read.view], (read.part, features), lambda view: _view_digests(view, read))


def _known_hashes(column: pd.Series) -> np.ndarray:
    """Columns may change where matrices do not, but comparing one is far quicker than hashing it."""
    memo = _memo.get()
    if memo is None:
        return column_hashes(column)
    if column.name not in memo or not column.equals(memo[column.name][0]):
        memo[column.name] = column.copy(), column_hashes(column)
    hashes: np.ndarray = memo[column.name][1]
    return hashes


def _view_digests(view: AnnData, read: Read) -> np.ndarray | None:
    layer = "calls" if read.part == "calls" else None
    if (view.X is None) if layer is None else (layer not in view.layers):
        return np.zeros(0, dtype=np.int32) if layer is None or read.names is None else None
    taken = np.ones(view.n_vars, dtype=bool) if read.names is None else view.var_names.isin(read.names)
    # A sum over features of each value's bits times an odd number drawn from the feature's name.
    weights = (_hashes(view.var_names[taken]) | np.uint64(1)).astype(np.uint64)
    sums = np.empty(view.n_obs, dtype=np.uint64)
    for rows, block in row_blocks(view, layer, None if taken.all() else np.flatnonzero(taken)):
        block += np.float32(0)  # -0 becomes 0
        bits = block.view(np.uint32)
        bits[np.isnan(block)] = 2**32 - 1  # R's NA and NaN differ in their bits
        sums[rows] = np.einsum("ij,j->i", bits, weights)
    meaning: Iterable[object] = ()
    if layer is None:
        # The kind and an adjustment change what the same numbers mean.
        meaning = [view.uns.get("kind", ""), view.uns.get("adjustment", {}).get("stamp", "")]
    elif read.names is None and "set_aside" in view.var:
        meaning = view.var_names[view.var["set_aside"] != ""]
    return _short(sums + weights.sum() + _hashes(view.obs_names) + _hashes(meaning).sum())


def _hashes(names: Iterable[object]) -> np.ndarray:
    hashes: np.ndarray = pd.util.hash_array(np.array([*map(str, names)], dtype=object), categorize=False)
    return hashes


def _short(hashes: np.ndarray) -> np.ndarray:
    mixed: np.ndarray = pd.util.hash_array(hashes) >> np.uint64(33)
    return np.sort(mixed.astype(np.int32))


def column_hashes(column: pd.Series) -> np.ndarray:
    """Of each patient's id and value. A number is the same as text, as an integer and as a float."""
    codes, distinct = pd.factorize(column.astype(object).map(_hashable) if column.dtype == object else column)
    levels = pd.Series([*distinct.astype(object), np.nan], dtype=object)
    numbers = pd.to_numeric(levels, errors="coerce").astype(np.float32)
    text = levels.where(numbers.isna() & levels.notna(), "").map(str)
    cells = pd.DataFrame({"number": numbers, "text": text}).iloc[codes].set_axis(column.index)
    hashes: np.ndarray = pd.util.hash_pandas_object(cells).to_numpy()
    return hashes


def _hashable(cell: Any) -> Any:
    return cell if pd.api.types.is_scalar(cell) else str(cell)


def group_digests(labels: pd.Series) -> dict[str, str]:
    """For each label, a digest of who has it, by which a renamed group is known again."""
    ids = _hashes(labels.index)
    return {
        str(label): f"{ids[rows].sum():x}"
        for label, rows in labels.groupby(labels, observed=True).indices.items()
    }
