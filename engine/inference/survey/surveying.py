"""Every clustering method and embedding against given labels."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from engine.arrays import Array
from engine.clustering.methods import Clusterer, clusterers
from engine.device.selection import check_device_name
from engine.embedding.encoder import gee
from engine.embedding.methods import Embedder, embedders
from engine.errors import GraphWarning, InputError, check_count
from engine.graph.graph import Graph
from engine.inference.resampling import Progress
from engine.inference.survey import validation
from engine.inference.survey.entries import CLUSTERING, EMBEDDING, GRAPH, LABELS, Entry, describe
from engine.partitions.agreement import agreement
from engine.partitions.labels import labels_of
from engine.partitions.rows import one_row
from engine.randomness import stream_key

CLUSTERINGS = (
    *("communities", "leiden_modularity", "leiden_cpm", "infomap", "se_free"),
    *("entropy", "spectral", "greedy_modularity"),
)
EMBEDDINGS = ("ase", "lse", "gee", "vgae", "random")
DIMS = (2, 4, 8, 16, 32, 64, 128)
_VGAE_DIMS = (2, 8, 32)  # Each is a training of its own, and 32 is the width of its hidden layer.
# On larger graphs these two would take most of the survey's time, so they run only if named.
_SLOW, _SLOW_EDGES = ("greedy_modularity", "vgae"), 50_000
_MOST_POSITIONS = 1 << 25  # Nodes times dimensions, by default: about 1 GB to solve for.
_MOST_CLASSES = 1000
_AMI_NODES = 20_000
_CHANCE_Z = 3.5  # Standard errors. The best of 30 independent rows passes it by luck 1 time in 140.


@dataclass(frozen=True)
class Survey:
    table: pd.DataFrame = field(repr=False)  # The fields of `Entry`, by falling ARI.
    best: Entry  # The table's first row.
    best_clustering: Entry | None
    best_embedding: Entry | None
    majority: float  # The accuracy of always guessing the commonest label.
    summary: str  # The recommendation, in plain words.

    def __str__(self) -> str:
        return self.summary


class _Job(NamedTuple):
    entry: Entry  # Without its scores.
    score: Callable[[Entry], Entry]


def survey(
    graph: Any,
    labels: Any,
    *,
    clusterings: Any = None,
    embeddings: Any = None,
    dims: Iterable[int] | int | None = None,
    rescale: str | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress | None = None,
) -> Survey:
    """Which clustering method, and which embedding at which dimension, recovers `labels` best.

    `clusterings` and `embeddings` each take built-in names, functions, scikit-learn estimators or
    `module:function`, in a list or a dict that names them; an empty list leaves that kind out.
    A clustering method that takes `k` is given the number of classes, and sees no label.
    Embeddings are scored by a nearest-neighbour classifier in 5-fold cross-validation; GEE is
    made again for each fold, from the other folds' labels. A method that fails keeps its row, with
    the cause in `error`.
    """
    check_device_name(device)
    graph = Graph(graph).rescaled(rescale)
    surveyor = _Surveyor(graph, one_row(labels_of(graph, labels), graph.n_nodes), seed, device)
    if dims is not None:
        dims = dims if isinstance(dims, Iterable) else [dims]
        dims = sorted({check_count("each of dims", dim, 1, graph.n_nodes) for dim in dims})
        if not dims:
            raise InputError("dims must hold at least one dimension")
    jobs = [*map(surveyor.clustering, _chosen(clusterings, CLUSTERINGS, clusterers, graph))]
    for method in _chosen(embeddings, EMBEDDINGS, embedders, graph):
        jobs += surveyor.embedding(method, dims)
    if not jobs:
        raise InputError("a survey needs at least one clustering method or embedding")
    flags = f" --rescale {rescale}" * bool(rescale) + f" --seed {seed}" * bool(seed)
    entries = []
    for done, (entry, score) in enumerate(jobs, 1):
        try:
            entries.append(score(entry._replace(command=entry.command and entry.command + flags)))
        except (InputError, MemoryError) as error:
            entries.append(entry._replace(command="", error=str(error) or "out of memory"))
        if progress is not None:
            progress(done, len(jobs))
    defaults = CLUSTERINGS * (clusterings is None) + EMBEDDINGS * (embeddings is None)
    skipped = [name for name in _SLOW if name in defaults and graph.n_edges > _SLOW_EDGES]
    return _ranked(entries, skipped, float(np.bincount(surveyor.truth).max() / len(surveyor.truth)))


def _chosen(given: Any, default: tuple[str, ...], resolve: Any, graph: Graph) -> list[Any]:
    if given is None:
        given = [name for name in default if name not in _SLOW or graph.n_edges <= _SLOW_EDGES]
    empty = isinstance(given, list | tuple | dict) and not given
    return [] if empty else list(resolve(given).values())


def _ranked(entries: list[Entry], skipped: list[str], majority: float) -> Survey:
    failures = [entry for entry in entries if entry.error]
    # The sort is stable, so a tie goes to the method listed first, and to the lower dimension.
    scored = sorted((each for each in entries if not each.error), key=lambda e: -round(e.ari, 9))
    if not scored:
        raise InputError(f"no method gave a result: {failures[0].error}")
    causes = list({(entry.method, entry.error): entry for entry in reversed(failures)}.values())
    for entry in causes:
        warnings.warn(f"no result from {entry.method}: {entry.error}", GraphWarning, stacklevel=3)
    leaders: dict[str, Entry] = {}
    for entry in scored:
        leaders.setdefault(entry.kind, entry)
    return Survey(
        table=pd.DataFrame(scored + failures).astype({"dim": "Int64", "k": "Int64"}),
        best=scored[0],
        best_clustering=leaders.get(CLUSTERING),
        best_embedding=leaders.get(EMBEDDING),
        majority=majority,
        summary=describe(list(leaders.values()), causes, skipped, majority),
    )


class _Surveyor:
    def __init__(self, graph: Graph, codes: Array, seed: int, device: str) -> None:
        self.graph, self.codes, self.seed, self.device = graph, codes, seed, device
        self.k: int = int(codes.max()) + 1
        labelled = int(np.count_nonzero(codes >= 0))
        if not 2 <= self.k <= min(_MOST_CLASSES, labelled // 2):
            raise InputError(
                f"a survey needs 2 to {_MOST_CLASSES:,} classes, of two nodes or more on average, "
                f"but {labelled:,} labelled nodes have {self.k:,}"
            )
        if not graph.n_edges:
            raise InputError("a survey needs a graph with at least one edge")
        self.folds = validation.stratified_folds(codes, stream_key(seed, "survey"))
        self.truth = codes[np.concatenate([fold.tested for fold in self.folds])]

    @cached_property
    def simple(self) -> Graph:
        return self.graph.simple("Clustering")

    def clustering(self, method: Clusterer) -> _Job:
        def score(entry: Entry) -> Entry:
            groups = method(self.simple, self.k, self.seed, device=self.device)
            entry = self._with_accuracy(entry, validation.predicted_by_groups(groups, self.folds))
            nodes = np.concatenate([self.folds[0].training, self.folds[0].tested])
            ari = agreement(groups, self.codes).ari.item()
            ami = _ami(groups[nodes[:_AMI_NODES]], self.codes[nodes[:_AMI_NODES]])
            return entry._replace(k=int(groups.max()) + 1, ari=ari, ami=ami)

        command = ""
        if method.built_in and method.method == "communities":
            command = f"graphsweep communities {GRAPH}"
        elif method.built_in:
            command = f"graphsweep cluster {GRAPH} --method {method.method}"
            command += f" -k {self.k}" * method.takes_k
        return _Job(Entry(CLUSTERING, method.name, command=command), score)

    def embedding(self, method: Embedder, dims: list[int] | None) -> Iterator[_Job]:
        name = method.method if method.built_in else None
        command = f"graphsweep embed {GRAPH} --method {name}"
        if name == "gee":
            entry = Entry(EMBEDDING, method.name, self.k, command=f"{command} --labels {LABELS}")
            yield _Job(entry, partial(self._classified, self._encoded))
            return
        if dims is None:
            most = max(2, min(self.graph.n_nodes // 2, _MOST_POSITIONS // self.graph.n_nodes))
            dims = [dim for dim in (_VGAE_DIMS if name == "vgae" else DIMS) if dim <= most]
        # The leading columns of a spectral embedding are the embedding in fewer dimensions.
        widest = cache(partial(method, self.graph, dims[-1], self.seed, self.device))

        def score(entry: Entry) -> Entry:
            if name in ("ase", "lse"):
                sides = widest().reshape(self.graph.n_nodes, -1, dims[-1])
                positions = sides[..., : entry.dim].reshape(self.graph.n_nodes, -1)
            else:
                positions = method(self.graph, entry.dim, self.seed, self.device)
            entry = entry._replace(dim=entry.dim or positions.shape[1])
            return self._classified(lambda _: positions, entry)

        for dim in dims if method.takes_dim else [None]:
            line = f"{command} --dim {dim}" if name in ("ase", "lse", "vgae") else ""
            yield _Job(Entry(EMBEDDING, method.name, dim, command=line), score)

    def _encoded(self, known: Array) -> Array:
        """A loop would put a training node's own label into its position."""
        return gee(self._loopless, known, device=self.device).positions

    @cached_property
    def _loopless(self) -> Graph:
        if not self.graph.n_loops:
            return self.graph
        matrix = self.graph.to_scipy()
        matrix.setdiag(0)
        return Graph(matrix)

    def _classified(self, embed: Callable[[Array], Array], entry: Entry) -> Entry:
        predicted = validation.predicted_by_neighbours(embed, self.folds)
        ari, ami = agreement(predicted, self.truth).ari.item(), _ami(predicted, self.truth)
        return self._with_accuracy(entry, predicted)._replace(ari=ari, ami=ami)

    def _with_accuracy(self, entry: Entry, predicted: Array) -> Entry:
        """Chance is the accuracy of the same predictions, shuffled among the nodes."""
        n, accuracy = len(predicted), float(np.mean(predicted == self.truth))
        guessed, actual = (
            np.bincount(each, minlength=self.k) / n for each in (predicted, self.truth)
        )
        chance = float(guessed @ actual)
        # Fleiss, Cohen and Everitt's (1969) variance of the agreement, under independence.
        variance = max(0, chance + chance**2 - float(guessed * actual @ (guessed + actual))) / n
        return entry._replace(
            accuracy=accuracy,
            accuracy_se=math.sqrt(accuracy * (1 - accuracy) / n),
            beyond_chance=accuracy - chance > _CHANCE_Z * math.sqrt(variance) + 1e-9,
        )


def _ami(found: Array, labels: Array) -> float:
    from sklearn.metrics import adjusted_mutual_info_score

    # It takes labels that are mostly distinct for a sign of a regression problem.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return float(adjusted_mutual_info_score(labels, found))
