"""The ``copy=`` argument."""

from mudata import MuData

from ..io._container import separate_views


def copied_if(copy: bool, mdata: MuData) -> MuData:
    """The cohort to write into. A plain ``copy()`` would pull the views' columns into it, and warn."""
    if not copy:
        return mdata
    with separate_views():
        return mdata.copy()
