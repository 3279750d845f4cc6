"""About where on its chromosome each feature lies, also if only its gene is known."""

from functools import cache

import numpy as np
import pandas as pd
from anndata import AnnData

from . import genes, provenance
from .genome import CENTROMERES, CHROMOSOMES, places_of, positions_of

# In megabases, on hg19. Other builds differ by a few.
_LENGTHS = (
    *(249, 243, 198, 191, 181, 171, 159, 146, 141, 136, 135, 134),
    *(115, 107, 103, 90, 81, 78, 59, 63, 48, 51, 155, 59),
)
SPANS: dict[str, tuple[float, float]] = {
    chromosome + arm: span
    for chromosome, centromere, length in zip(CHROMOSOMES, CENTROMERES, _LENGTHS, strict=True)
    for arm, span in (("p", (0, centromere)), ("q", (centromere, length)), ("", (0, length)))
}
"""Where each arm and each chromosome begins and ends."""
_OTHER_CONTIG = (0, 50)


@cache
def _band_spans() -> dict[str, tuple[float, float]]:
    """An arm's finest bands are taken to be equally long; a coarser one spans those that it holds."""
    on_arm: dict[str, list[str]] = {}
    for chromosome, band in genes.table()[["chromosome", "band"]].drop_duplicates().to_numpy().tolist():
        if band[1:].replace(".", "", 1).isdecimal() and chromosome + band[0] in SPANS:
            on_arm.setdefault(chromosome + band[0], []).append(band[1:])
    spans = {}
    for arm, bands in on_arm.items():
        finest = [band for band in bands if sum(other.startswith(band) for other in bands) == 1]
        finest.sort(key=float, reverse=arm.endswith("p"))  # Bands are numbered from the centromere.
        edges = np.linspace(*SPANS[arm], len(finest) + 1)
        for band in bands:
            held = [at for at, fine in enumerate(finest) if fine.startswith(band)]
            spans[arm + band] = edges[held[0]], edges[held[-1] + 1]
    return spans


def loci_of(view: AnnData) -> pd.DataFrame:
    """``feature``, ``chromosome``, ``arm``, ``band`` and ``position`` (Mb), indexed by place in `var`.

    A feature without a position of its own is spaced evenly among those of its band, or else of its arm or
    chromosome. The position is NaN only where the chromosome is unknown.
    """
    return provenance.once(view, "loci", _loci).copy()


def _loci(view: AnnData) -> pd.DataFrame:
    places = places_of(view).reset_index(names="feature")
    within = places["arm"].where(places["arm"] != "", places["chromosome"])
    spans = SPANS
    own = (positions_of(view)["start"] / 1e6).reindex(places.index)
    if (own.isna() & (places["band"] != "")).any():
        spans = SPANS | _band_spans()
        within = places["band"].where(places["band"].isin(list(spans)), within)
    codes, distinct = pd.factorize(within)
    low, high = np.reshape([spans.get(name, _OTHER_CONTIG) for name in distinct], (-1, 2))[codes].T
    neighbours = places["order"].groupby(codes)
    even = low + (high - low) * (neighbours.rank() - 0.5) / neighbours.transform("size")
    return places.drop(columns="order").assign(position=own.fillna(even).where(places["chromosome"] != ""))


def in_genome_order(loci: pd.DataFrame) -> pd.DataFrame:
    """Those that have a chromosome; any that are not human come last."""
    placed = loci[loci["chromosome"] != ""]
    number = pd.Index(CHROMOSOMES).get_indexer(placed["chromosome"])
    other = len(CHROMOSOMES) + pd.factorize(placed["chromosome"], sort=True)[0]
    return placed.iloc[np.lexsort((placed["position"], np.where(number >= 0, number, other)))]
