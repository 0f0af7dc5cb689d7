"""What the search finds in graphs that have the same background and no clique."""

import itertools
import math
from collections.abc import Iterator
from typing import Self

import numpy as np

from engine.inference.cliques.background import Background
from engine.inference.cliques.evidence import Candidate, Judge
from engine.inference.cliques.search import Search
from engine.randomness import stream_key

LARGE_GRAPH = 100_000


def null_evidence(search: Search, judge: Judge, best: Candidate) -> Iterator[float]:
    """The best set's evidence in one resample after another."""
    model = _NullModel.without_cliques(search, judge, best)
    for index in itertools.count():
        found = model.best_of(stream_key(search.seed, "background", index))
        yield -math.inf if found is None else found.evidence


class _NullModel:
    def __init__(self, search: Search, background: Background) -> None:
        self.search, self.order = search, background.sampling_order()
        self.background = background[self.order]

    @classmethod
    def without_cliques(cls, search: Search, judge: Judge, best: Candidate) -> Self:
        """The judge's background, refitted without `best` and any other clique that it absorbed.

        A second clique would be redrawn in every resample, and make the first look ordinary. It
        shows as the best set of a trial resample that is a clique in the real graph too.
        """
        if judge.spectrum is None or not best.dense:
            return cls(search, judge.background)
        members = best.members
        model = cls(search, judge.background_of(members))
        # Only a clique with an eigenvector is absorbed, and the rest must be left to fit to.
        for trial in range(judge.spectrum.rank - 1 if best.evidence > 0 else 0):
            drawn = model.best_of(stream_key(search.seed, "trial", trial))
            if drawn is None:
                break
            real, joined = judge.weigh(drawn.members), np.union1d(members, drawn.members)
            is_new = len(members) < len(joined) <= len(model.order) // 2
            if not (is_new and real.dense and real.evidence > 0):
                break
            members, model = joined, cls(search, judge.background_of(joined))
        return model

    def best_of(self, key: int) -> Candidate | None:
        """The best set of one resample, in the real graph's rows; None if it has no edges."""
        drawn = self.background.sample_with_reference(key)
        if any(each is not None and not each.n_edges for each in drawn):
            return None
        source = self.background if len(self.order) > LARGE_GRAPH else None
        best = self.search.run(*drawn, source)[1]
        return best._replace(members=np.sort(self.order[best.members]))
