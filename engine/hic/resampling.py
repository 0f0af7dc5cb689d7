"""Maps drawn from a real one: with fewer reads, with no domains, or with boundaries planted."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from engine.arrays import Array
from engine.errors import InputError
from engine.hic.contacts import Contacts, as_contacts
from engine.hic.null import count_band, partners


@dataclass(frozen=True)
class Reads:
    """The counts near a map's diagonal. Every map drawn from them keeps its balancing weights."""

    counts: Array  # (n, width) with the count of bins i and i + d at [i, d].
    source: Contacts

    @classmethod
    def of(cls, contacts: Contacts, width: int) -> Self:
        band = count_band(contacts, min(width, contacts.n_bins))
        if not np.allclose(band, np.rint(band), atol=1e-3):
            raise InputError("reads can be drawn only from a map of whole counts")
        return cls(np.rint(band).astype(np.int64), contacts)

    def contacts(self) -> Contacts:
        rows, steps = self.counts.nonzero()
        values = self.counts[rows, steps].astype(np.float64)
        if (weights := self.source.weights) is not None:
            values *= weights[rows] * weights[rows + steps]
        upper = sparse.coo_array((values, (rows, rows + steps)), self.source.shape)
        return replace(self.source, source=as_contacts(upper).source, reopen=None)

    def thinned(self, share: float | Array, random: np.random.Generator) -> Self:
        """Each read is kept with this chance, which may vary by diagonal or by pixel."""
        return replace(self, counts=random.binomial(self.counts, share))

    def halves(self, random: np.random.Generator) -> tuple[Self, Self]:
        first = self.thinned(0.5, random)
        return first, replace(self, counts=self.counts - first.counts)

    def steeper(self, exponent: float, random: np.random.Generator) -> Self:
        return self.thinned(np.arange(self.counts.shape[1]).clip(1) ** -float(exponent), random)

    def insulated(self, cuts: Array, kept: float | Array, random: np.random.Generator) -> Self:
        """Only a share `kept` of the reads across each cut remains."""
        n, width = self.counts.shape
        logs = np.cumsum(np.bincount(cuts, np.log(kept) * np.ones(len(cuts)), n))
        return self.thinned(np.exp((partners(logs, width) - logs[:, None]).clip(max=0)), random)

    def without_domains(self, random: np.random.Generator) -> Self:
        """Each diagonal's reads dealt out afresh, in proportion to the two bins' coverage."""
        weights, width = self.source.weights, self.counts.shape[1]
        coverage = (self.counts.sum(1) > 0).astype(np.float64)
        if weights is not None:
            coverage = np.divide(1, weights, np.zeros(len(weights)), where=weights > 0)
        pairs = coverage[:, None] * partners(coverage, width)
        means = pairs * self.counts.sum(0) / np.maximum(pairs.sum(0), 1e-300)
        return replace(self, counts=random.poisson(means))
