"""The graphs that a config can name: a dataset, a file, or a function that samples one.

Checking a source and naming it touch no file and import nothing; only `load` does.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from engine import user_code
from engine.arrays import Array
from engine.errors import InputError
from engine.graph.datasets import DATASETS, load_dataset
from engine.graph.graph import Graph
from engine.io.graph_files import read_graph
from engine.io.label_files import read_labels
from engine.partitions.labels import encode_labels, labels_of
from engine.randomness import stream_key


class UserGraph(BaseModel):
    """A source with its options. A plain string stands for `graph` alone."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    graph: str  # A dataset's name, a file, or module:function.
    labels: str | None = None  # A file, which may be the graph's own.
    label_column: str | int | None = None
    name: str | None = None  # In tables and figures.
    rescale: Literal["rank", "log", "binary"] | None = None
    options: dict[str, Any] = {}  # For `read_graph`, or for the function.


class Loaded(NamedTuple):
    graph: Graph
    labels: Array | None  # (n,) int64, −1 where unknown.


def _spelt_out(source: "GraphSource") -> UserGraph:
    return UserGraph(graph=source) if isinstance(source, str) else source


def name_of(source: "GraphSource") -> str:
    source = _spelt_out(source)
    return source.name or Path(source.graph).name


def _distinct(sources: list["GraphSource"]) -> list["GraphSource"]:
    by_name: dict[str, GraphSource] = {}
    for source in sources:
        if by_name.setdefault(name_of(source), source) != source:
            raise ValueError(f"two graphs are called {name_of(source)}; give each a name")
    if not by_name:
        raise ValueError("needs at least one value")
    return [by_name[name] for name in sorted(by_name)]


GraphSource = str | UserGraph
# One source or a list, in order of name, as an `Axis` is.
GraphSources = Annotated[
    list[GraphSource],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    AfterValidator(_distinct),
]


def is_sampled(source: GraphSource) -> bool:
    """Whether `load` calls a user's function, and so may depend on its seed."""
    return user_code.is_reference(_spelt_out(source).graph)


def load(source: GraphSource, seed: int = 0, *, need_labels: bool = False) -> Loaded:
    """A function returns a graph, or a graph and its labels; it is given `seed` if it takes one."""
    source = _spelt_out(source)
    labels: Any = None
    if source.graph in DATASETS:
        if source.options:
            raise InputError(f"the dataset {source.graph} takes no options")
        graph, labels = load_dataset(source.graph)
    elif is_sampled(source):
        graph, labels = _sample(source, seed)
    else:
        graph = _read(source)
    if source.labels is not None:
        found = read_labels(Path(source.labels).expanduser(), graph, source.label_column)
        labels = encode_labels(found, graph.n_nodes)[0]
    if need_labels and labels is None:
        raise InputError(
            f"{name_of(source)} has no labels; give it as {{graph: {source.graph}, labels: FILE}}"
        )
    return Loaded(graph.rescaled(source.rescale), labels)


def digests(
    sources: Iterable[GraphSource], seed: int = 0, *, need_labels: bool = False
) -> dict[str, str]:
    """For `Study.datasets`. A function's hash is that of the graph it gives for `seed`."""
    return {
        name_of(source): Graph.digest(*load(source, seed, need_labels=need_labels))
        for source in sources
    }


def _read(source: UserGraph) -> Graph:
    path = Path(source.graph).expanduser()
    if not path.exists():
        raise InputError(
            f"{source.graph!r} is not a file, module:function, or a dataset: {', '.join(DATASETS)}"
        )
    known = set(user_code.open_arguments(read_graph)) - {"path"}
    if unknown := sorted(set(source.options) - known):
        raise InputError(f"a file's options are {', '.join(sorted(known))}, not {unknown[0]!r}")
    return read_graph(path, **source.options)


def _sample(source: UserGraph, seed: int) -> Loaded:
    function, subject = user_code.imported(source.graph), f"the graph function {source.graph}"
    with user_code.blamed(subject):
        seeded = user_code.seed_argument(function, stream_key(seed, "graph"))
        result = function(**seeded | source.options)
    labelled = isinstance(result, tuple) and len(result) == 2
    matrix, labels = result if labelled else (result, None)
    try:
        graph = Graph(matrix)
        if labels is not None:
            labels = encode_labels(labels_of(graph, labels), graph.n_nodes)[0]
            if labels.ndim != 1:
                raise InputError(f"labels of shape {labels.shape} are not one for each node")
    except InputError as error:
        raise user_code.MethodError(f"{subject} returned something unusable: {error}") from None
    return Loaded(graph, labels)
