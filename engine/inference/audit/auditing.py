"""Can an objective be trusted on this graph?"""

from dataclasses import dataclass, field
from typing import Any

from engine.arrays import UserArray, converter_for
from engine.clustering.minimise import optimise
from engine.clustering.objectives import objective_for
from engine.clustering.panel import cluster
from engine.device.selection import check_device_name
from engine.entropy.evaluate import Scorer
from engine.errors import InputError, check_count
from engine.graph.graph import Graph
from engine.inference.audit.candidates import ROUND_OFF
from engine.inference.audit.failure_modes import FailureMode, failure_modes
from engine.inference.audit.margins import Margin, Recovery, counted_classes, measure_margin
from engine.inference.audit.structure import Structure, check_structure, default_resamples
from engine.inference.audit.wording import describe
from engine.inference.resampling import MAX_RESAMPLES, Progress
from engine.partitions.labels import labels_of
from engine.partitions.rows import by_size, one_row
from engine.randomness import stream_key


@dataclass(frozen=True)
class Audit:
    """The two dicts are keyed "free" (any number of groups) and "fixed" (as many as the labels
    have), and are empty without labels."""

    verdicts: dict[str, str]  # "tracks", "misleads" or "inconclusive".
    summary: str  # Everything here, in plain words.
    h1: float
    h2: float  # Of `partition`.
    partition: UserArray = field(repr=False)  # (n,) the best found; for entropy, by `cluster`.
    margins: dict[str, Margin] = field(repr=False)
    structure: Structure = field(repr=False)  # The label-free check.
    # The same at the labels' number of groups; made only if the margin there is positive.
    fixed_structure: Structure | None = field(repr=False)
    failure_modes: dict[str, FailureMode] = field(repr=False)  # "F1" to "F4"; entropy's alone.
    objective: str
    score: float  # The objective's value for `partition`.

    @property
    def recovery(self) -> dict[str, Recovery]:
        """How near the objective's best partition comes to the labels."""
        return {name: found.recovery for name, found in self.margins.items()}

    def __str__(self) -> str:
        return self.summary


def audit(
    graph: Any,
    labels: Any = None,
    objective: str = "entropy",
    *,
    resolution: float | None = None,
    radius: float | None = None,
    resamples: int | None = None,
    rescale: str | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress | None = None,
) -> Audit:
    """How well an objective recovers the labels; and, labels or not, whether it beats chance.

    `objective` and `resolution` are as for `margin`. `.recovery` grades the match, and `.verdicts`
    are strict. The objective *misleads* if a partition at least `radius` from the labels scores
    better. It *tracks* them if every such partition found scores worse, and the search does better
    here than on `resamples` degree-preserving rewirings (by default 19, down to 4 at a million
    edges; 0 skips that check). Otherwise the audit is *inconclusive*. `progress` follows the
    rewirings.
    """
    check_device_name(device)
    scorer = Scorer(Graph(graph).rescaled(rescale).simple("An audit"))
    simple, convert = scorer.graph, converter_for(graph)
    if not simple.n_edges:
        raise InputError("an audit needs a graph with at least one edge")
    chosen = objective_for(scorer, objective, resolution)
    if resamples is None:
        resamples = default_resamples(simple.n_edges)
    if check_count("resamples", resamples, 0, MAX_RESAMPLES) in (1, 2):
        raise InputError(f"resamples must be 0, or at least 3 to show a spread, not {resamples}")
    codes, margins = None, {}
    if labels is not None:
        codes = one_row(labels_of(simple, labels), simple.n_nodes)
        for name, k in ("free", None), ("fixed", counted_classes(scorer, codes)[1]):
            margins[name] = measure_margin(scorer, chosen, codes, k, radius, seed, device, convert)
    elif radius is not None:
        raise InputError("radius is a distance from the labels, but none were given")

    again = bool(margins) and margins["fixed"].value > ROUND_OFF

    def check(k: int | None) -> Structure:
        def report(done: int, total: int) -> None:
            if progress is not None:
                progress(done + total * (k is not None), total * (1 + again))

        return check_structure(scorer, chosen, k, resamples, seed, report)

    checks = {"free": check(None)} | ({"fixed": check(margins["fixed"].k)} if again else {})
    verdicts = {name: _verdict(found, checks.get(name)) for name, found in margins.items()}
    if objective == "entropy":
        modes = failure_modes(scorer, codes, stream_key(seed, "failure modes"))
        best = cluster(simple, seed=seed, device="cpu").labels
    else:
        modes, best = {}, by_size(optimise(scorer, chosen, stream_key(seed, objective)))
    return Audit(
        verdicts=verdicts,
        summary=describe(chosen, verdicts, margins, checks, modes, simple.weighted),
        h1=scorer.h1,
        h2=scorer.h2(best),
        partition=convert(best),
        margins=margins,
        structure=checks["free"],
        fixed_structure=checks.get("fixed"),
        failure_modes=modes,
        objective=objective,
        score=chosen.value(scorer, best),
    )


def _verdict(found: Margin, structure: Structure | None) -> str:
    if found.value < -ROUND_OFF:
        return "misleads"
    # Any graph's own optimum has a margin, so that alone says nothing.
    real = structure is not None and structure.beyond_chance
    positive = found.witness is not None and found.value > ROUND_OFF
    return "tracks" if real and positive else "inconclusive"
