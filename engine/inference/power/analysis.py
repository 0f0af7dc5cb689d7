"""The power of embeddings to notice a dense group in a given graph."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import pandas as pd

from engine.embedding.spectral import ase
from engine.errors import InputError, check_count
from engine.graph.graph import Graph
from engine.inference.power.copies import Copies
from engine.inference.power.curves import LEAST_NULL_DRAWS, power_table, smallest_sizes
from engine.inference.power.detectors import Method, detector_for, resolved
from engine.inference.power.settings import MAX_DRAWS, MAX_SIZE, SETTINGS
from engine.inference.power.trials import Trial, Trials
from engine.inference.resampling import Progress


@dataclass(frozen=True)
class Power:
    table: pd.DataFrame  # method, size, power, its 95% interval (low, high), and the mean auc.
    smallest: dict[str, int | None]  # The least size tried with power 0.8, or None.
    dim: int | None  # None if every method kept its own.
    failures: dict[str, str]  # The cause, for each method that failed. It is not in `smallest`.
    trials: pd.DataFrame = field(repr=False)  # method, null, size, draw, statistic, auc


def power(
    graph: Any,
    methods: Any = ("ase", "gee", "vgae"),
    sizes: int | Iterable[int] | None = None,
    fill: float = 1.0,
    noise: float = 0.1,
    dim: int | None = None,
    replicates: int = 40,
    *,
    null_draws: int | None = None,
    rescale: str | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress | None = None,
) -> Power:
    """How often each method notices a dense group planted among random nodes, by its size.

    Two copies of the graph each lose a share `noise` of its edges. In the second, a share `fill`
    of the group's pairs is linked, at the median weight. A method notices if the Procrustes
    distance between its embeddings of the two is significant at 5%, against `null_draws` pairs
    with nothing planted (2.5 for each replicate, and at least 100). Without `sizes`, it searches
    for the least size with power 0.8, up to half the nodes.

    `methods` is a list, or a dict that names them, of "ase", "lse", "gee", "vgae", "random" (a
    random projection, the control), "find_clique" (a direct search), functions from a CSR matrix
    to (n, d) positions, scikit-learn estimators and "module:function". Without `dim`, those with
    no dimension of their own get the one that `ase` chooses. GEE and the VGAE start each copy
    from their fit to the whole graph.

    If a method fails, the others go on: it is named in a warning and in `failures`, and its
    finished sizes are kept. If nothing at all was finished, the error is raised.
    """
    copies = Copies(Graph(graph).rescaled(rescale), noise, fill, seed)
    chosen, tried = resolved(methods), checked_sizes(sizes, copies.graph.n_nodes)
    replicates = check_count("replicates", replicates, 1, MAX_DRAWS)
    null_draws = count_null_draws(null_draws, replicates)
    dimension = Dimension(copies.graph, dim, device)
    n_sizes = SETTINGS.usual_sizes if tried is None else len(tried)
    counter = _Counter(progress, len(chosen), null_draws + replicates * n_sizes, replicates)

    rows: list[tuple[Any, ...]] = []
    errors: dict[str, InputError] = {}
    for name, method in chosen.items():
        own: list[Trial] = []
        try:
            detector = detector_for(method, copies, dimension.of(method), device)
            trials = Trials(copies, detector, replicates, counter.advance)
            own = trials.rows
            trials.run_curve(null_draws, tried)
        except InputError as error:
            errors[name] = error
            del own[null_draws + max(0, len(own) - null_draws) // replicates * replicates :]
        rows += [(name, *row) for row in own]
        counter.finish_method()

    frame = pd.DataFrame(rows, columns=["method", *Trial._fields])
    table = power_table(frame)
    if table.empty:
        raise next(iter(errors.values()))
    for name, cause in errors.items():
        warnings.warn(f"{name} was not finished: {cause}", RuntimeWarning, stacklevel=2)
    smallest = {name: size for name, size in smallest_sizes(table).items() if name not in errors}
    failures = {name: str(cause) for name, cause in errors.items()}
    return Power(table, smallest, dimension.used, failures, frame)


def checked_sizes(sizes: Any, n_nodes: int) -> list[int] | None:
    if sizes is None:
        return None
    listed = list(sizes) if isinstance(sizes, Iterable) else [sizes]
    if not listed:
        raise InputError("sizes must hold at least one size; leave it out to search")
    name, most = f"a size, for a graph of {n_nodes:,} nodes,", min(n_nodes - 1, MAX_SIZE)
    return sorted({check_count(name, size, 0, most) for size in listed})


def count_null_draws(null_draws: int | None, replicates: int) -> int:
    if null_draws is not None:
        return check_count("null_draws", null_draws, LEAST_NULL_DRAWS, MAX_DRAWS)
    return max(SETTINGS.least_null_draws, round(SETTINGS.null_draws_per_replicate * replicates))


class Dimension:
    """The `dim` that was asked for, or else ASE's choice once a method needs one."""

    def __init__(self, graph: Graph, dim: int | None, device: str) -> None:
        name = f"dim, for a graph of {graph.n_nodes:,} nodes,"
        self.given = self.used = None if dim is None else check_count(name, dim, 1, graph.n_nodes)
        self._elbow = cache(lambda: ase(graph, device=device).dim)

    def of(self, method: Method) -> int | None:
        if self.given is None and method is not None and method.needs_dim:
            self.used = self._elbow()
            return self.used
        return self.given


class _Counter:
    """Counts trials. A search's length is not known beforehand, so the total is revised."""

    def __init__(self, progress: Progress | None, methods: int, usual: int, step: int) -> None:
        self.report = progress or (lambda done, total: None)
        self.later, self.usual, self.step = methods - 1, usual, step
        self.done, self.end = 0, usual  # Where the present method is expected to end.
        self.advance(0)

    def advance(self, count: int) -> None:
        self.done += count
        if self.done > self.end:
            self.end += self.step
        self.report(self.done, self.end + self.later * self.usual)

    def finish_method(self) -> None:
        self.report(self.done, self.done + self.later * self.usual)
        self.later, self.end = self.later - 1, self.done + self.usual
