"""How strongly a set of nodes speaks for a clique, and the local search that improves it.

In a clique, each pair that the background leaves unlinked is linked with probability `fill`. An
edge then has likelihood ratio 1 + fill (1 − P) / P and a missing one 1 − fill, so only edges
are ever visited.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from engine import _kernels as kernels
from engine.arrays import Array
from engine.inference.cliques.background import Background, Spectrum

LEAST_SIZE = 3
_MOST_FILL = 0.999
_LENIENT_FILL = 0.75
_MAX_MOVES = 30


class Candidate(NamedTuple):
    members: Array  # Sorted.
    evidence: float  # The log likelihood ratio, less ln C(n, size).
    fill: float
    dense: bool  # Whether its best fill is above the least allowed.
    cap: float  # The most evidence that it may claim, if it could be a community instead.


@dataclass(frozen=True)
class Judge:
    matrix: sparse.csr_array
    background: Background
    spectrum: Spectrum | None  # To refit with; None if the background came from another graph.
    size: int | None
    min_fill: float

    @property
    def size_range(self) -> tuple[int, int]:
        """A larger share of the nodes than a quarter is background, unless the graph is tiny."""
        n = self.matrix.shape[0]
        if self.size is not None:
            return self.size, self.size
        return LEAST_SIZE, n if self.spectrum is None else max(n // 4, min(n // 2, 16), LEAST_SIZE)

    def weigh(self, members: Array, refit: bool = True) -> Candidate:
        n, size = self.matrix.shape[0], len(members)
        inside = self._links(members, members)
        model = self._model(members, members, inside) if refit else self.background[members]
        rows, columns = _ends(inside)
        upper = rows < columns
        odds = 1 / model.probabilities(rows[upper], columns[upper]) - 1
        missing = size * (size - 1) // 2 - len(odds)
        fill = _best_fill(odds, missing, self.min_fill)
        ratio, as_community = (
            float(np.log1p(each * odds).sum()) + missing * math.log1p(-each)
            for each in (fill, self.min_fill)
        )
        sets = math.lgamma(n + 1) - math.lgamma(size + 1) - math.lgamma(n - size + 1)
        absorbed = len(model.signs) < len(self.background.signs)
        # A community that is just dense enough by chance would have vast evidence. Picking its
        # nodes gains about one nat each, so the cap binds only on a lead of that order.
        cap = (ratio - as_community) ** 2 / size if absorbed else math.inf
        return Candidate(members, ratio - sets, fill, fill > self.min_fill, cap)

    def settle(self, candidate: Candidate) -> Candidate:
        """Polish a set. One that ends up too sparse is a community, which the background keeps."""
        for _ in range(_MAX_MOVES):
            trials = map(self.weigh, self._moves(candidate))
            better = next((each for each in trials if each.evidence > candidate.evidence), None)
            if better is None:
                break
            candidate, grew = better, len(better.members) > len(candidate.members)
            if grew and not candidate.dense and self.spectrum is not None:
                break
        if candidate.dense:
            return candidate._replace(evidence=min(candidate.evidence, candidate.cap))
        return self.weigh(candidate.members, refit=False)._replace(dense=False)

    def background_of(self, members: Array) -> Background:
        """The whole graph's model without the members' own pairs."""
        everyone = np.arange(self.matrix.shape[0])
        return self._model(members, everyone, self._links(members, everyone))

    def scores(self, members: Array, model: Background, fill: float) -> Array:
        """Every node's log likelihood ratio over its pairs with the members."""
        links = self._links(members, np.arange(self.matrix.shape[0]))
        return next(_scores(members, links, model, [fill]))

    def _links(self, rows: Array, columns: Array) -> sparse.csr_array:
        whole = self.matrix
        indptr, indices = kernels.inference.submatrix(whole.indptr, whole.indices, rows, columns)
        return sparse.csr_array((np.ones(len(indices)), indices, indptr), (len(rows), len(columns)))

    def _model(self, members: Array, nodes: Array, links: sparse.csr_array) -> Background:
        if self.spectrum is None:
            return self.background[nodes]
        return self.spectrum.without(members, nodes, links)

    def _moves(self, candidate: Candidate) -> Iterator[Array]:
        """Sets to try: every node deciding at once, and then only the clearest case."""
        n, (least, most) = self.matrix.shape[0], self.size_range
        # Only neighbours can join, which spares a large graph a pass over all its nodes.
        is_near = np.zeros(n, bool)
        is_near[candidate.members] = True
        is_near[self._links(candidate.members, np.arange(n)).indices] = True
        near = np.flatnonzero(is_near)
        links = self._links(candidate.members, near)
        model = self._model(candidate.members, near, links)
        members = np.searchsorted(near, candidate.members)
        price = math.log(max(n - len(members), 1) / len(members))
        seen = {members.tobytes()}
        # A pseudo-clique's densest core looks like a true clique, and would shut the rest out.
        fills = sorted({candidate.fill, min(candidate.fill, _LENIENT_FILL)}, reverse=True)
        for scores in _scores(members, links, model, fills):
            size = min(max(least, int((scores > price).sum())), most)
            trials = [np.argpartition(-scores, size - 1)[:size]]
            weakest = scores[members].argmin()
            rest, lowest = np.delete(members, weakest), scores[members[weakest]]
            scores[members] = -np.inf
            best = scores.argmax()
            if scores[best] > price:
                trials.append(np.append(members, best))
            if lowest < price:
                trials.append(rest)
            if scores[best] > lowest:
                trials.append(np.append(rest, best))
            for trial in map(np.sort, trials):
                if least <= len(trial) <= most and trial.tobytes() not in seen:
                    seen.add(trial.tobytes())
                    yield near[trial]


def _scores(
    members: Array, links: sparse.csr_array, model: Background, fills: list[float]
) -> Iterator[Array]:
    """For each fill, the ratio of each column of `links`; `members` are column numbers too."""
    (rows, nodes), n = _ends(links), links.shape[1]
    odds = 1 / model.probabilities(members[rows], nodes) - 1
    missing = len(members) - np.bincount(nodes, minlength=n)
    missing[members] -= 1
    for fill in fills:
        yield np.bincount(nodes, np.log1p(fill * odds), n) + missing * math.log1p(-fill)


def _ends(matrix: sparse.csr_array) -> tuple[Array, Array]:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr)), matrix.indices


def _best_fill(odds: Array, missing: int, least: float) -> float:
    """Maximum likelihood, by expectation–maximisation over which edges the clique added."""
    fill = _MOST_FILL
    for _ in range(50):
        added = (fill * odds / (1 + fill * odds)).sum()
        previous, fill = fill, min(max(added / max(added + missing, 1e-300), least), _MOST_FILL)
        if previous - fill < 1e-3 or fill == least:
            break
    return float(fill)
