"""Findings about a fit or another grouping: kept in ``uns[key]``, and redone or refused once they are stale.

An answer has the name of the function in `tl` that makes it. Its record is in ``uns[key]["based_on"]``.
"""

import json
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from mudata import MuData

from .._base import checks
from .._base.errors import InputError
from .._base.log import log
from . import format1, provenance
from .cells import id_text
from .copying import own

_GROUP_ARGUMENTS = ("reference", "groups")
"""Arguments that name groups, and so must follow a renaming."""
Portable = dict[str, tuple[Any, provenance.Record]]
"""By name, answers with their records."""


def keep(
    mdata: MuData,
    key: str,
    name: str,
    answer: Any,
    arguments: Mapping[str, Any],
    *,
    columns: Sequence[str] = (),
    views: Iterable[str] = (),
    calls: Iterable[str] = (),
    answers: Sequence[str] = (),
) -> None:
    """Store an answer where the plots and the report look for it.

    `arguments` are all those of the call, with a seed for a generator and a file's contents for its path.
    The answer holds while these stay the same: the `columns` of `obs`, the values of `views`, the calls and
    the features set aside in the views named in `calls`, and the other `answers`.
    """
    entry = own(mdata).uns.setdefault(key, {})
    if name in entry and name not in entry.get("based_on", {}) and "format" not in entry:
        raise InputError(f"mdata.uns[{key!r}][{name!r}] holds something else, which this would overwrite.")
    about = {subject: key for subject in ("groupby", "key") if arguments.get(subject, key) is None}
    reads = [*provenance.columns(columns), *map(provenance.values, views), *map(provenance.calls, calls)]
    record = provenance.record(mdata, {**arguments, **about}, reads)
    record["answers"] = json.dumps({other: _stamp(entry, other) for other in answers})
    if any(arguments.get(argument) is not None for argument in _GROUP_ARGUMENTS):
        record["groups"] = json.dumps(provenance.group_digests(mdata.obs[key]))
    entry[name] = answer
    entry.setdefault("based_on", {})[name] = record


def portable(mdata: MuData, key: str, names: Iterable[str]) -> Portable:
    """Answers that were just made, for `adopt` in another process that has the same cohort."""
    entry = mdata.uns[key]
    return {name: (entry[name], entry["based_on"][name]) for name in names}


def adopt(mdata: MuData, key: str, made: Portable) -> None:
    entry = own(mdata).uns[key]
    for name, (answer, record) in made.items():
        entry[name] = answer
        entry.setdefault("based_on", {})[name] = record


def _stamp(entry: Mapping[str, Any], name: str) -> int:
    """Tells one run of an analysis from another on other data or with other arguments."""
    record = entry.get("based_on", {}).get(name, "")
    if isinstance(record, str):
        return zlib.crc32(record.encode())
    sums = sorted(int(digests.sum()) for digests in record["digests"].values())
    shapes = sorted(table.shape for table in record.get("tables", {}).values())
    return zlib.crc32(repr((str(record["arguments"]), sums, shapes)).encode())


def stored_names(mdata: MuData, key: str) -> list[str]:
    """The answers that have a record, whether they hold or not."""
    entry = mdata.uns.get(key, {})
    return [name for name in entry.get("based_on", {}) if name in entry]


def _change(mdata: MuData, key: str, name: str) -> str:
    entry = mdata.uns[key]
    record = entry.get("based_on", {}).get(name)
    if record is None:
        return ""
    if isinstance(record, str):
        return "" if format1.answer_holds(mdata, record) else "the patients or their data"
    for other, stamp in json.loads(record["answers"]).items():
        if stamp != _stamp(entry, other) or _change(mdata, key, other):
            return f"the results of tl.{other}"
    return provenance.change(mdata, record, subset_holds=False)


def current(mdata: MuData, key: str, name: str) -> Any:
    """A stored answer; None if there is none, or it no longer holds."""
    checks.cohort(mdata)
    entry = mdata.uns.get(key)
    return (
        entry[name]
        if isinstance(entry, Mapping) and name in entry and not _change(mdata, key, name)
        else None
    )


def kept(mdata: MuData, key: str, name: str) -> Any:
    """A stored answer that holds, or an error that says what to run."""
    if name not in mdata.uns.get(key, {}):
        raise InputError(f"No {name} is stored for {key!r}; run tl.{name} first.")
    if changed := _change(mdata, key, name):
        raise InputError(f"Since tl.{name} was run, {changed} have changed; run it again.")
    return mdata.uns[key][name]


def fresh(mdata: MuData, key: str, function: Callable[..., Any], /, **defaults: Any) -> Any:
    """The answer of a function in `tl`: as stored, redone with its own arguments, or made with `defaults`."""
    name, entry = function.__name__, mdata.uns.get(key, {})
    if name not in entry:
        function(mdata, **defaults)
    elif changed := _change(mdata, key, name):
        record = entry["based_on"][name]
        if isinstance(record, str):
            raise InputError(f"Since tl.{name} was run, {changed} have changed; run it again.")
        log.info(
            f"Since tl.{name} was run, {changed} have changed; running it again with the same arguments."
        )
        function(mdata, **_with_groups_renamed(mdata, key, record))
    return mdata.uns[key][name]


def _with_groups_renamed(mdata: MuData, key: str, record: provenance.Record) -> dict[str, Any]:
    arguments = provenance.arguments_of(record)
    if "groups" in record and key in mdata.obs:
        now = {digest: label for label, digest in provenance.group_digests(mdata.obs[key]).items()}
        names = {label: now.get(digest, label) for label, digest in json.loads(record["groups"]).items()}
        for argument in _GROUP_ARGUMENTS:
            if isinstance(given := arguments.get(argument), list):
                arguments[argument] = [names.get(id_text(label), label) for label in given]
            elif given is not None:
                arguments[argument] = names.get(id_text(given), given)
    return arguments
