"""Choosing the resampling that is valid for two graphs, or saying why none is."""

from typing import NamedTuple

from engine.errors import InputError
from engine.graph.graph import Graph
from engine.inference.comparison import dependence
from engine.inference.comparison.correlations import is_gram_matrix, rotation_test
from engine.inference.comparison.differences import event_differences, pair_differences
from engine.inference.comparison.outcome import Outcome
from engine.inference.comparison.swaps import Inflation, anchors_of, inflation, swap_test
from engine.inference.resampling import Progress

RESAMPLINGS = {
    "pairs": "Each resample swaps every pair's link between the graphs with probability ½.",
    "events": "Each resample moves every event to the other graph with probability ½.",
    "samples": "Each resample mixes the samples behind the two matrices, and splits them again.",
    "cliques": (
        "Links differ in clumps, so resamples swap whole cliques. That allows roughly for "
        "dependence; a column of events would do so exactly."
    ),
    "cliques, nodes by pairs": (
        "Links differ in clumps, so resamples swap whole cliques. The change is so widespread "
        "that nodes are named as if pairs were independent, which may name too many; a column of "
        "events would settle it."
    ),
}
_NEEDS_SAMPLES = (
    "the weights look like correlations, which all depend on the same samples; give the whole "
    "matrices and the number of samples behind each (n_samples=, or --n-samples), or, if they "
    "count co-occurrences, an edge list with a column of events"
)
_NEEDS_EVENTS = (
    "links are both gained and lost in cliques throughout the graph, as when papers or meetings "
    "make them, and chance among such events could explain the difference; give an edge list with "
    "a column that names each link's event (read_graph(events=), or --events)"
)


class Verdict(NamedTuple):
    outcome: Outcome
    resampled: str  # A key of `RESAMPLINGS`.
    withheld: str | None = None


def verdict_on(
    first: Graph,
    second: Graph,
    n_samples: tuple[int, int] | None,
    rescale: str | None,
    resamples: int,
    key: int,
    progress: Progress | None,
) -> Verdict:
    """For two graphs in one order. If it is withheld, the outcome serves only to rank the nodes."""
    if (first.events is None) != (second.events is None):
        raise InputError("events must be given for both graphs or for neither")
    if n_samples is not None:
        if first.events is not None or rescale is not None:
            raise InputError("n_samples is for correlations as they are, with no events or rescale")
        outcome = rotation_test((first, second), n_samples, resamples, key, progress)
        return Verdict(outcome, "samples")
    if first.events is not None:
        events = event_differences(first, second, rescale)
        outcome = swap_test(events, anchors_of(events, key), resamples, key, progress)
        return Verdict(outcome, "events")

    pairs = pair_differences(first, second, rescale)
    anchors = anchors_of(pairs, key)
    by_pairs = swap_test(pairs, anchors, resamples, key, progress)
    if not len(pairs.units):
        return Verdict(by_pairs, "pairs")
    clumped = dependence.differs_in_clumps(pairs, by_pairs.node_scores, key)
    if all(_holds_correlations(graph, clumped, key) for graph in (first, second)):
        return Verdict(by_pairs, "pairs", _NEEDS_SAMPLES)
    if not clumped or dependence.changes_smoothly(pairs, key):
        return Verdict(by_pairs, "pairs")
    guessed = dependence.in_guessed_events(pairs, first, second)
    by_cliques = swap_test(guessed, anchors, resamples, key, None)
    return _despite_clumps(by_pairs, by_cliques, inflation(guessed, anchors, key))


def _holds_correlations(graph: Graph, clumped: bool, key: int) -> bool:
    """A threshold spoils semi-definiteness, and leaves weaker signs."""
    if is_gram_matrix(graph):
        return True
    return dependence.sized_as_correlations(graph) and (
        clumped or dependence.is_balanced(graph, key)
    )


def _despite_clumps(by_pairs: Outcome, by_cliques: Outcome, left: Inflation) -> Verdict:
    """Events and real change both make clumps. Only what events cannot explain is reported."""
    limits = dependence.SETTINGS
    if by_cliques.combined[0] >= limits.beyond_deviations:
        if left.degrees < 1 and left.neighbours >= limits.rearranged:
            return Verdict(by_pairs, "pairs")
        if left.median_degree >= limits.most_changed:
            # A node is in too few cliques to stand out, and few are left to name wrongly.
            mixed = by_pairs._replace(statistics=by_cliques.statistics)
            return Verdict(mixed, "cliques, nodes by pairs")
        if max(left.degrees, left.neighbours) >= limits.beyond_inflation:
            return Verdict(by_cliques, "cliques")
    return Verdict(by_pairs, "pairs", _NEEDS_EVENTS)
