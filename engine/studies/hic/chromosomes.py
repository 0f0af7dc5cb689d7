"""Callers on real chromosomes, against outside evidence and against themselves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engine.arrays import Array
from engine.hic.callers import CALLERS
from engine.hic.comparison import compare_domains
from engine.hic.contacts import Contacts
from engine.hic.domains import call_domains
from engine.hic.files import read_contacts
from engine.hic.resampling import Reads
from engine.hic.scores import boundary_agreement, marked_share, peak_bins
from engine.hic.settings import LONG_GAP
from engine.io.hic.browser import read_bed
from engine.studies.hic.real import existing, hic_folder

Row = dict[str, Any]
METHODS: dict[str, Callable[[Contacts], Array]] = {
    "default": lambda contacts: call_domains(contacts).boundaries,
    "entropy, window": lambda contacts: call_domains(contacts, decay=False).boundaries,
    **CALLERS,
}
ARROWHEAD, COBOUND, HALVES, THINNED = "Arrowhead", "co-bound", "halves", "a tenth"
NULL, PLANTED = "null map", "planted"
_PROTEINS = "CTCF", "RAD21", "SMC3"
_WIDTH = 200  # Diagonals that are resampled.
_EDGE = 3  # Bins beside a map's end or a long gap, where callers differ by convention.
_STEEPER = 0.3  # Added to the exponent of the decay.
_VARIATION = 0.08  # The s.d. of each boundary's log insulation between simulated replicates.
_PLANTED_SHARE, _PLANTED_KEPT = 0.1, 0.5


@dataclass(frozen=True)
class Chromosome:
    contacts: Contacts
    scored: Array  # (n + 1,) whether a boundary there counts.
    arrowhead: Array  # Its domains' ends, in bins with fractions.
    sites: Array | None  # CTCF peaks that RAD21 and SMC3 bind too.

    def counted(self, places: Array) -> Array:
        return places[self.scored[places.astype(int)]]


def files(folder: str | None, name: str) -> list[Path]:
    """The map, its Arrowhead domains, and the three proteins' peaks if it has them."""
    stem = hic_folder(folder) / "chromosomes" / name
    peaks = [Path(f"{stem}.{protein}.bed") for protein in _PROTEINS]
    needed = [Path(f"{stem}.cool"), Path(f"{stem}.arrowhead.bed")]
    return existing(needed + peaks * peaks[0].exists())


def load(folder: str | None, name: str) -> Chromosome:
    path, arrowhead, *peaks = files(folder, name)
    contacts = read_contacts(path)
    bins = np.flatnonzero(contacts.band(1)[1])
    scored = np.zeros(contacts.n_bins + 1, bool)
    for arm in np.split(bins, np.flatnonzero(np.diff(bins) > LONG_GAP) + 1):
        scored[arm[0] + _EDGE : max(0, arm[-1] + 2 - _EDGE)] = True
    domains = read_bed(arrowhead)
    ends = pd.concat([domains.assign(end=domains["start"]), domains.assign(start=domains["end"])])
    sites = peak_bins(_overlapping(*map(read_bed, peaks)), contacts) if peaks else None
    return Chromosome(contacts, scored, _merged(np.unique(peak_bins(ends, contacts))), sites)


def _overlapping(peaks: pd.DataFrame, *others: pd.DataFrame) -> pd.DataFrame:
    """The peaks that overlap one of each other table. All are of one chromosome."""
    for other in others:
        begun = np.searchsorted(np.sort(other["start"]), peaks["end"])
        ended = np.searchsorted(np.sort(other["end"]), peaks["start"], "right")
        peaks = peaks[begun > ended]
    return peaks


def _merged(ends: Array) -> Array:
    """Ends within one bin of each other are one boundary, at their mean."""
    means, at = [], 0
    while at < len(ends):
        stop = np.searchsorted(ends, ends[at] + 1 + 1e-9)
        means.append(ends[at:stop].mean())
        at = int(stop)
    return np.array(means)


def evidence_rows(sample: Chromosome, tolerance: int) -> Iterator[Row]:
    """Against Arrowhead, and against co-bound sites with as many boundaries as TopDom calls."""
    found = {name: sample.counted(method(sample.contacts)) for name, method in METHODS.items()}
    for name, boundaries in found.items():
        scores = boundary_agreement(boundaries, sample.counted(sample.arrowhead), tolerance)
        row = {"method": name, "reference": ARROWHEAD, "boundaries": len(boundaries)}
        yield row | scores._asdict()
    if sample.sites is None:
        return
    default = call_domains(sample.contacts)
    strongest = sample.counted(default.boundaries[np.argsort(-default.margins)])
    chance = marked_share(np.flatnonzero(sample.scored), sample.sites, tolerance)
    equal = {"default": strongest[: len(found["topdom"])], "topdom": found["topdom"]}
    for name, boundaries in equal.items():
        row = {"method": name, "reference": COBOUND, "boundaries": len(boundaries)}
        yield row | {"score": marked_share(boundaries, sample.sites, tolerance), "random": chance}


def repeat_rows(sample: Chromosome, tolerance: int, random: np.random.Generator) -> Iterator[Row]:
    """Half the reads against the other half, a tenth against all, and a map with no domains."""
    reads = Reads.of(sample.contacts, _WIDTH)
    drawn = reads, *reads.halves(random), reads.thinned(0.1, random), reads.without_domains(random)
    maps = [each.contacts() for each in drawn]
    for name, method in METHODS.items():
        whole, first, second, tenth, null = (sample.counted(method(each)) for each in maps)
        for reference, found, other in (HALVES, first, second), (THINNED, tenth, whole):
            scores = boundary_agreement(found, other, tolerance)._asdict()
            yield {"method": name, "reference": reference, "boundaries": len(found), **scores}
        yield {"method": name, "reference": NULL, "boundaries": len(null)}


def change_rows(
    sample: Chromosome, trials: int, tolerance: int, random: np.random.Generator
) -> Iterator[Row]:
    """`compare_domains` between parts of one map's reads: as they are, and with changes planted."""
    reads = Reads.of(sample.contacts, _WIDTH)
    cuts = call_domains(sample.contacts).boundaries

    def varied(part: Reads) -> Reads:
        """As a biological replicate. Reads can only be removed, so all lose some."""
        logs = random.normal(-2 * _VARIATION, _VARIATION, len(cuts)).clip(max=0)
        return part.insulated(cuts, np.exp(logs), random)

    def changed(first: list[Reads], second: list[Reads]) -> Array:
        before, after = ([each.contacts() for each in side] for side in (first, second))
        return compare_domains(before, after).changed

    for _ in range(trials):
        a, b = reads.halves(random)
        unchanged = {
            "halves": ([a], [b]),
            "one thinned to a tenth": ([a], [b.thinned(0.1, random)]),
            "one with steeper decay": ([a], [b.steeper(_STEEPER, random)]),
            "halves that vary": ([varied(a)], [varied(b)]),
            "two replicates each, which vary": tuple(
                [varied(quarter) for quarter in half.halves(random)] for half in (a, b)
            ),
        }
        for name, sides in unchanged.items():
            count = len(changed(*sides))
            yield {"method": name, "reference": NULL, "boundaries": count, "score": count == 0}
        middles = sample.counted((cuts[:-1] + cuts[1:])[np.diff(cuts) >= 2 * _EDGE] // 2)
        for name, places in ("new boundaries", middles), ("stronger boundaries", cuts):
            size = min(len(places), round(_PLANTED_SHARE * len(cuts)))
            planted = random.choice(places, size, replace=False)
            found = changed([a], [b.insulated(planted, _PLANTED_KEPT, random)])
            scores = boundary_agreement(found, planted, tolerance)._asdict()
            yield {"method": name, "reference": PLANTED, "boundaries": len(found), **scores}
