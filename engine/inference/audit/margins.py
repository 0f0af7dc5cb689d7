"""How much worse a partition must score if it strays from the labels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from engine import _kernels as kernels
from engine.arrays import Array, UserArray, converter_for
from engine.clustering.objectives import Objective, objective_for
from engine.clustering.search import Search, budget_for
from engine.device.selection import check_device_name
from engine.entropy.evaluate import Scorer
from engine.entropy.networks import Network
from engine.errors import InputError, check_count, check_positive
from engine.graph.graph import Graph
from engine.inference.audit import regrouping
from engine.inference.audit.candidates import ROUND_OFF, SEARCH, Candidate, Candidates, Trials
from engine.partitions import perturbations
from engine.partitions.agreement import agreement, shannon_entropy
from engine.partitions.labels import labels_of
from engine.partitions.rows import one_row
from engine.randomness import generator, stream_key

# Radii, as shares of the labels' Shannon entropy.
_CURVE = np.array([1, 2, 4, 6, 8, 12, 16]) / 16
_STATED = 1 / 4
_SPARE_GROUPS = 4
_SHUFFLES = 4


class Recovery(NamedTuple):
    """How near the best partition found comes to the labels, among the nodes that count."""

    ari: float
    nmi: float
    k: int  # Its number of groups.
    attained: float  # The labels' score, on a scale from shuffled labels (0) to that partition (1).


@dataclass(frozen=True)
class Margin:
    """Each γ is an upper bound: a negative one is proved, and a positive one is evidence.

    Distances are in bits, and so is γ under entropy and the map equation.
    """

    radius: UserArray  # (R,) rising distances from the labels, in VI.
    gamma: UserArray  # (R,) the least loss of score found that far away or farther; ∞ if none was.
    sampled_gamma: UserArray  # (R,) the same from the random perturbations alone.
    eta: float  # The stated radius, which is one of `radius`.
    value: float  # γ at `eta`.
    witness: UserArray | None  # (n,) the partition that attains it; −1 where nodes do not count.
    witness_vi: float | None
    entropy: float  # H2 of the labels.
    k: int | None  # The number of groups that every candidate has, or None if it was free.
    trials: Trials
    objective: str
    score: float  # The objective's value for the labels.
    recovery: Recovery


def margin(
    graph: Any,
    labels: Any,
    k: int | None = None,
    *,
    objective: str = "entropy",
    resolution: float | None = None,
    radius: float | None = None,
    rescale: str | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Margin:
    """The least loss of score over partitions at least a given VI from the labels, with a witness.

    `objective` is "entropy" (H2), "modularity", "cpm" or "infomap" (the two-level map equation).
    Modularity and CPM take a `resolution`, with the defaults of `leiden`.

    Candidates have any number of groups, or exactly `k`. They come from random perturbations, the
    optimiser, the cheapest merges and splits, and a search held outside each radius. `radius`
    defaults to a quarter of the labels' Shannon entropy. Only nodes with an edge and a known label
    count; the others stay one group apart. Only the scoring of entropies uses `device`.
    """
    check_device_name(device)
    scorer = Scorer(Graph(graph).rescaled(rescale).simple("A margin"))
    codes = one_row(labels_of(scorer.graph, labels), scorer.graph.n_nodes)
    chosen = objective_for(scorer, objective, resolution)
    return measure_margin(scorer, chosen, codes, k, radius, seed, device, converter_for(graph))


def counted_classes(scorer: Scorer, codes: Array) -> tuple[Array, int]:
    """The labels of the nodes that count, and how many classes they have."""
    classes = codes[scorer.active & (codes >= 0)]
    if (count := np.count_nonzero(np.bincount(classes))) < 2:
        raise InputError(
            f"a margin needs at least two classes among the nodes that have an edge and a known "
            f"label, but those {len(classes):,} nodes have {count}"
        )
    return classes, int(count)


def measure_margin(
    scorer: Scorer,
    objective: Objective,
    codes: Array,
    k: int | None,
    radius: float | None,
    seed: int,
    device: str,
    convert: Any,
) -> Margin:
    classes = counted_classes(scorer, codes)[0]
    k = None if k is None else check_count("k", k, 1, len(classes))
    spread = shannon_entropy(classes)
    eta = _STATED * spread if radius is None else check_positive("radius", radius)
    if eta > (farthest := math.log2(len(classes))):
        raise InputError(f"radius is a VI, at most {farthest:.3f} bits here, not {radius!r}")
    radii, key = np.unique(np.append(spread * _CURVE, eta)), stream_key(seed, "margin", k or "free")
    stated = int(np.searchsorted(radii, eta))
    candidates = Candidates(scorer, objective, codes, k, radii, device)
    _WitnessSearch(candidates, key).run(stated)
    gamma, witness, trials = candidates.gamma(), candidates.beyond[stated], candidates.trials()
    sampled = (trials.kind != SEARCH) & (trials.vi + ROUND_OFF >= radii[:, None])
    curves = radii, gamma, np.where(sampled, trials.delta, np.inf).min(1)
    radius_curve, gamma_curve, sampled_curve = map(convert, curves)
    partition = None
    if witness is not None:
        partition = convert(candidates.for_all_nodes(witness.labels).astype(np.int64))
    return Margin(
        radius=radius_curve,
        gamma=gamma_curve,
        sampled_gamma=sampled_curve,
        eta=eta,
        value=float(gamma[stated]),
        witness=partition,
        witness_vi=None if witness is None else witness.vi,
        entropy=scorer.h2(codes),
        k=k,
        trials=trials,
        objective=objective.name,
        score=candidates.score,
        recovery=_recovery(candidates, key),
    )


def _recovery(candidates: Candidates, key: int) -> Recovery:
    best, classes, rng = candidates.best, candidates.classes, generator(key, "shuffles")
    assert best is not None
    shuffled = np.mean(
        candidates.deltas(np.stack([rng.permutation(classes) for _ in range(_SHUFFLES)]))[0]
    )
    span = shuffled - min(best.delta, 0)
    scores = agreement(best.labels, classes)
    attained = float(shuffled / span) if span > ROUND_OFF else 0.0
    return Recovery(scores.ari.item(), scores.nmi.item(), int(best.labels.max()) + 1, attained)


class _WitnessSearch:
    """Offers candidates, the cheapest to find first. Effort follows size, not time."""

    def __init__(self, candidates: Candidates, key: int) -> None:
        self.candidates, self.key, self.network = candidates, key, candidates.network
        self.objective = candidates.objective
        self.search = Search(
            self.network, candidates.k or 1, candidates.k, objective=self.objective
        )
        self.size = len(self.network.indices) + 8 * len(candidates.classes)

    def _afford(self, work: float, least: int, most: int) -> int:
        return int(np.clip(work // self.size, least, most))

    def run(self, stated: int) -> None:
        candidates, k, classes = self.candidates, self.candidates.k, self.candidates.classes
        tries = self._afford(2e5, least=1, most=3)
        if k is None:
            regrouped = regrouping.at_free_k(
                self.objective, self.network, classes, candidates.radii, tries, self.key
            )
        else:
            regrouped = regrouping.at_fixed_k(
                self.objective, self.network, classes, k, tries, self.key
            )
        candidates.offer((SEARCH, labels) for labels in regrouped)
        budget = budget_for(self.network, "default", k is None)
        budget = budget._replace(starts=min(budget.starts, self._afford(2e5, least=2, most=16)))
        self._offer([found.labels for found in self.search.run(budget, self.key)])
        assert candidates.best is not None
        # At another k than the labels', the best partition found stands in for them.
        own = k in (None, classes.max() + 1)
        origin = Candidate(classes, vi=0.0, delta=0.0) if own else candidates.best
        count = self._afford(5e7, least=24, most=200)
        candidates.offer(_perturbed(self.network, origin.labels, count, k is None, self.key))
        self._descend([origin, *candidates.beyond[stated:]])
        for index in range(len(candidates.radii)):
            self._escape(index, origin, index == stated)

    def _offer(self, partitions: list[Array]) -> None:
        self.candidates.offer((SEARCH, labels) for labels in partitions)

    def _descend(self, candidates: list[Candidate | None]) -> None:
        starts = _distinct(candidates)[: self._afford(1e6, least=1, most=8)]

        def task(index: int) -> Array:
            return self.search.descend(starts[index].labels, 3, stream_key(self.key, "from", index))

        self._offer(self.search.in_parallel(task, len(starts)))

    def _escape(self, index: int, origin: Candidate, stated: bool) -> None:
        """Push good partitions out to a radius, unless the best of all already lies beyond it."""
        candidates, (n, radius) = (
            self.candidates,
            (len(self.candidates.classes), self.candidates.radii[index]),
        )
        if candidates.beyond[index] is candidates.best:
            return
        nearer = candidates.beyond[index - 1] if index else candidates.best
        starts = _distinct([nearer, candidates.beyond[index], candidates.best, origin])
        tries = self._afford(3e4, least=1, most=8)
        if stated:
            tries = self._afford(2e5, least=2, most=32)
        mean_degree = (self.network.weights.sum() or 1.0) / n

        def task(attempt: int) -> Array:
            start, own_key = starts[attempt % len(starts)], stream_key(self.key, index, attempt)
            labels, gentle = start.labels.copy(), attempt < len(starts)
            most = candidates.k or int(labels.max()) + 1 + _SPARE_GROUPS
            constraints = kernels.clustering.Constraints(
                fewest=self.search.fewest, most=most, join_unlinked=True
            )
            shortfall = (radius - start.vi - ROUND_OFF / 2) * n * math.log(2)
            # Later tries start dearer, and so leave by other ways.
            price = mean_degree * (0.01 if gentle else 10 ** generator(own_key).uniform(-1.5, 0.5))
            growth = 1.25 if self.size < 1e6 else 1.6
            limits = constraints, shortfall, price, growth
            plain = self.objective.kernel(self.network, balance=0.0, group_cost=0.0)
            kernels.clustering.escape(
                plain, self.network, candidates.classes, labels, *limits, own_key
            )
            return labels

        self._offer(self.search.in_parallel(task, tries))


def _distinct(candidates: list[Candidate | None]) -> list[Candidate]:
    return list(
        {id(candidate): candidate for candidate in candidates if candidate is not None}.values()
    )


def _perturbed(
    network: Network, labels: Array, count: int, free: bool, key: int
) -> Iterator[tuple[str, Array]]:
    """Random changes of each kind, from one node or group up to half of them."""
    rng, n, k = generator(key, "perturbations"), len(labels), int(labels.max()) + 1
    sources = np.repeat(np.arange(n, dtype=np.int32), np.diff(network.indptr))
    crossing = labels[sources] != labels[network.indices]
    boundary = np.stack([sources[crossing], network.indices[crossing]], 1)
    kinds = ["flip", "shift", *(["merge", "split"] if free else ["merge+split"] * (k > 2))]
    rounds = count // len(kinds)
    for strength in np.linspace(0, 1, rounds + 1)[1:]:
        nodes = math.ceil(n / 2 * strength**2)
        yield "flip", perturbations.flip(labels, nodes, rng)
        yield "shift", perturbations.shift(labels, boundary, nodes, rng)
        order, sides = rng.permutation(k), rng.random(n) < 0.5
        many = math.ceil(k // (2 if free else 3) * strength**2)
        pairs = order[: 2 * many].reshape(-1, 2)
        if free:
            yield "merge", perturbations.merge(labels, pairs)
            yield "split", perturbations.split(labels, order[: math.ceil(k * strength**2)], sides)
        elif many:
            yield (
                "merge+split",
                perturbations.merge(perturbations.split(labels, order[-many:], sides), pairs),
            )
