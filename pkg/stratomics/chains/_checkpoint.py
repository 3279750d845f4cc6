"""A folder in which chains are kept, finished or not.

A chain's file is named after its data, settings and random stream, so it cannot be taken for another's,
and two runs that write the same file write something equally valid. No lock is needed.
"""

import json
import os
import time
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from .._base.errors import InputError
from .._base.log import log
from .._base.paths import replacing
from .._base.version import __version__
from ._chain import Chain
from ._fingerprint import fingerprint
from ._position import Position

SAVE_EVERY = 10.0
"""Seconds of a chain's work that a kill may cost."""
_SLOW_SAVE = 0.5
_ABANDONED_AFTER = 3600
_MANIFEST = "stratomics-checkpoint.json"
_STATE = "state/"


class Checkpoint:
    def __init__(self, folder: Any) -> None:
        if not isinstance(folder, str | os.PathLike) or not str(folder).strip():
            raise InputError(f"checkpoint must be the path of a folder, not {folder!r}.")
        self.folder = Path(folder).expanduser().absolute()
        if self.folder.is_file():
            raise InputError(f"checkpoint must be a folder, but {self.folder} is a file.")
        self._is_claimed = False
        self._has_warned = False
        self._seconds_to_save = 0.0

    @property
    def interval(self) -> float:
        """Seconds between two saves of an unfinished chain; longer where the disk is slow."""
        return SAVE_EVERY * max(1, self._seconds_to_save / _SLOW_SAVE)

    def claim(self, data_digest: str, chains: Sequence[Chain]) -> None:
        """Mark the folder as this fit's, which is known by its first chains, or refuse it if another's."""
        if self._is_claimed:
            return
        identity = {
            "stratomics version": __version__,
            "data": data_digest,
            "settings": fingerprint(sorted({fingerprint(chain.sampler) for chain in chains})),
            "seed": fingerprint(sorted({chain.seed for chain in chains})),
        }
        manifest = self.folder / _MANIFEST
        try:
            if not manifest.exists():
                with replacing(manifest) as draft:
                    draft.write_text(json.dumps(identity, indent=2))
            stored = dict(json.loads(manifest.read_text()))
        except InputError:
            raise
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"Cannot read the checkpoint {manifest}: {error}.") from None
        if differing := [name for name, value in identity.items() if stored.get(name) != value]:
            raise InputError(
                f"The checkpoint {self.folder} is from another run "
                f"(it differs in {' and '.join(differing)}); name a new folder, or delete that one."
            )
        self._is_claimed = True
        for draft in self.folder.glob(".*.partial.chain-*.npz"):
            with suppress(OSError):
                if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER:
                    draft.unlink()

    def _path(self, data_digest: str, chain: Chain, *, finished: bool) -> Path:
        name = fingerprint((__version__, data_digest, chain))
        return self.folder / f"chain-{name}.{'finished' if finished else 'running'}.npz"

    def load(self, data_digest: str, chain: Chain) -> Position | None:
        """As far as the chain has come. A damaged file is passed over, and its work done again."""
        for finished in (True, False):
            path = self._path(data_digest, chain, finished=finished)
            try:
                with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                    state = {
                        name.removeprefix(_STATE): stored[name] for name in stored if name.startswith(_STATE)
                    }
                    sweep, n_spawned, random_state = json.loads(stored["position"].item())
            except FileNotFoundError:
                continue
            except (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile):
                log.warning(f"The checkpoint file {path} cannot be read; its sweeps are run again.")
                continue
            rng = chain.generator()
            rng.spawn(n_spawned)
            rng.bit_generator.state = random_state
            return Position(sweep, state, rng, finished)
        return None

    def save(self, data_digest: str, chain: Chain, position: Position) -> None:
        """A failure, such as a full disk, leaves earlier files whole and does not end the run."""
        began = time.monotonic()
        bits: Any = position.rng.bit_generator
        arrays: dict[str, Any] = {_STATE + name: values for name, values in position.state.items()}
        arrays["position"] = json.dumps([int(position.sweep), bits.seed_seq.n_children_spawned, bits.state])
        try:
            with replacing(self._path(data_digest, chain, finished=position.finished)) as draft:
                np.savez(draft, **arrays)
            if position.finished:
                self._path(data_digest, chain, finished=False).unlink(missing_ok=True)
        except (InputError, OSError) as error:
            if not self._has_warned:
                log.warning(f"{error} The run goes on, but a kill would lose the work since the last save.")
            self._has_warned = True
        self._seconds_to_save = time.monotonic() - began
