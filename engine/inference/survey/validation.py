"""Predicting held-out labels from an embedding or a partition."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from engine.arrays import Array
from engine.embedding.encoder import unit_length
from engine.randomness import generator

FOLDS = 5
NEIGHBOURS = 10  # Fewer where classes are small.
# These bound the classifier's work. With 4,000 nodes an accuracy has a standard error below 0.008.
_MOST_TESTED, _MOST_TRAINING, _MOST_TUNING = 4000, 20_000, 400


class Fold(NamedTuple):
    training: Array  # Nodes, in random order, so that ties between them favour no class.
    tested: Array
    known: Array  # (n,) the labels, with −1 for every node of this fold.


def stratified_folds(codes: Array, key: int) -> list[Fold]:
    """Each class is dealt evenly among the folds. Every method is tested on the same ones."""
    nodes = generator(key, "folds").permutation(np.flatnonzero(codes >= 0))
    count, places = min(FOLDS, len(nodes)), np.empty(len(nodes), int)
    places[np.argsort(codes[nodes], kind="stable")] = np.arange(len(nodes)) % count
    folds = []
    for place in range(count):
        held_out, known = nodes[places == place], codes.copy()
        known[held_out] = -1
        folds.append(Fold(nodes[places != place], held_out[: _MOST_TESTED // count], known))
    return folds


def predicted_by_groups(groups: Array, folds: list[Fold]) -> Array:
    """Each tested node gets the commonest known label of its group, or else of the graph."""
    predictions = []
    for training, tested, known in folds:
        shape = groups.max() + 1, known.max() + 1
        votes = sparse.csr_array(
            (np.ones(len(training)), (groups[training], known[training])), shape
        )
        own, commonest = votes[groups[tested]], np.bincount(known[training]).argmax()
        predictions.append(np.where(np.diff(own.indptr), own.argmax(axis=1), commonest))
    return np.concatenate(predictions)


def predicted_by_neighbours(embed: Callable[[Array], Array], folds: list[Fold]) -> Array:
    """Each tested node gets the commonest label of its nearest training nodes.

    `embed` gives positions from the labels that a fold may know. Some embeddings keep their classes
    in directions and others in places, so the training nodes alone choose between the two.
    """
    predictions = []
    for training, tested, known in folds:
        positions, training = embed(known), training[:_MOST_TRAINING]
        labels, sizes = known[training], np.bincount(known[training])
        count = int(min(NEIGHBOURS, np.median(sizes[sizes > 0]) // 2 + 1, len(labels) - 1))
        points = positions[np.concatenate([training, tested])]
        points /= abs(points).max() or 1
        views = [_Neighbours(each, labels, count) for each in (unit_length(points), points)]
        predictions.append(max(views, key=_Neighbours.training_accuracy).predictions())
    return np.concatenate(predictions)


class _Neighbours:
    """`points` hold the training nodes, which have `labels`, and then the tested ones."""

    def __init__(self, points: Array, labels: Array, count: int) -> None:
        from sklearn.neighbors import NearestNeighbors

        self.points, self.labels, self.count = points, labels, count
        self.index = NearestNeighbors(algorithm="brute").fit(points[: len(labels)])

    def training_accuracy(self) -> float:
        """Each of some training nodes is predicted from the others."""
        size = min(len(self.labels), _MOST_TUNING)
        nearest = self.index.kneighbors(self.points[:size], self.count + 1, False)
        itself_last = np.argsort(nearest == np.arange(size)[:, None], axis=1, kind="stable")
        others = np.take_along_axis(nearest, itself_last[:, :-1], 1)
        return float(np.mean(self._vote(others) == self.labels[:size]))

    def predictions(self) -> Array:
        return self._vote(self.index.kneighbors(self.points[len(self.labels) :], self.count, False))

    def _vote(self, nearest: Array) -> Array:
        """A tie goes to the nearer neighbour."""
        votes = self.labels[nearest]
        support = (votes[:, :, None] == votes[:, None]).sum(2)
        return votes[np.arange(len(votes)), support.argmax(1)]
