"""graphsweep embed"""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import engine
from engine.cli import inputs, options
from engine.cli.findings import agreement
from engine.cli.output import Result
from engine.cli.progress import counting, stage

if TYPE_CHECKING:
    from engine.arrays import Array
    from engine.graph.graph import Graph
    from engine.report.page import Section

_METHODS_OF = {
    "select": ["ase"],
    "augment_diagonal": ["ase"],
    "regulariser": ["lse"],
    "laplacian": ["gee"],
    "self_loops": ["gee"],
    "unit_rows": ["gee"],
    "epochs": ["vgae"],
    "features": ["vgae"],
    "sampled_loss": ["vgae"],
    "max_products": ["ase", "lse"],
}
_VALUES_SHOWN, _SCREE_LENGTH = 8, 20
_MOST_CLASSES = 1000  # k-means takes time in proportion.


class _Embedding(NamedTuple):
    positions: Array
    headings: list[str]
    words: str
    facts: dict[str, Any]


def number_or_mean(text: str) -> float | str:
    return text if text == "mean" else float(text)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("graph", type=Path, help=inputs.GRAPH_HELP)
    parser.add_argument(
        "--method", choices=("ase", "lse", "gee", "vgae"), default="ase", help="default: ase"
    )
    parser.add_argument(
        "--dim",
        type=int,
        help="dimensions, or classes for gee (default: from the scree plot or labels; 2 for vgae)",
    )
    options.add_seed(parser)
    options.add_device(parser)
    own = parser.add_argument_group("methods")
    own.add_argument("--select", choices=("elbow", "usvt"), help="ase: how to choose the dimension")
    for flag, meaning in (
        ("--augment-diagonal", "ase: put degree / (n - 1) on the diagonal"),
        ("--laplacian", "gee: normalise by degree"),
        ("--self-loops", "gee: add a loop to each node"),
        ("--unit-rows", "gee: scale each position to length 1"),
    ):
        own.add_argument(flag, action="store_const", const=True, help=meaning)
    own.add_argument(
        "--regulariser",
        type=number_or_mean,
        metavar="TAU",
        help="lse: added to degrees (default: mean, the mean degree)",
    )
    own.add_argument("--epochs", type=int, metavar="N", help="vgae (default: until it settles)")
    own.add_argument(
        "--features", type=Path, metavar="FILE", help="vgae: a table of nodes and their features"
    )
    own.add_argument(
        "--sampled-loss",
        action=BooleanOptionalAction,
        help="vgae: sample the unlinked pairs (default: for large sparse graphs)",
    )
    own.add_argument("--max-products", type=int, metavar="N", help="ase, lse: the solver's limit")
    options.add_outputs(parser, "each node's position")
    inputs.add_labels(parser, "for gee to embed by, or to test another embedding against")
    inputs.add_reading(parser)


def run(arguments: Namespace) -> Result:
    chosen = options.method_options(arguments, _METHODS_OF) | {"device": arguments.device}
    graph = inputs.load_graph(arguments.graph, arguments)
    labels, method = inputs.load_labels(arguments, graph), arguments.method
    if arguments.features is not None:
        stage(f"reading {arguments.features.name}")
        chosen["features"] = engine.read_features(arguments.features, graph)
    stage("embedding")
    colours = labels
    if method == "gee":
        record = engine.gee(graph, labels, arguments.dim, seed=arguments.seed, **chosen)
        found = _encoded(record, labels is not None)
        colours = record.labels if labels is None else labels
    elif method == "vgae":
        chosen["progress"] = counting("embedding", "training epochs")
        found = _trained(engine.vgae(graph, **chosen, **options.given(arguments, "dim", "seed")))
    else:
        found = _spectral(getattr(engine, method)(graph, arguments.dim, **chosen))
    facts = inputs.graph_facts(graph) | {"method": method} | found.facts
    size = f"{method.upper()} in {inputs.counted(facts['dim'], 'dimension')}"
    lines = [inputs.describe(arguments.graph, graph), f"{size}: {found.words}"]
    # GEE is made from the labels, so matching them would prove nothing.
    testable = method != "gee"
    if labels is not None and testable and (match := _recovery(found, labels, arguments.seed)):
        lines.append(f"k-means on the directions of the positions, against the labels: {match[0]}")
        facts |= match[1]

    def table() -> dict[str, Array]:
        return {"node": graph.names, **dict(zip(found.headings, found.positions.T, strict=True))}

    def sections() -> list[Section]:
        from engine.report.embeddings import positions_section, scree_section
        from engine.report.graphs import degree_section, partitions_section

        parts = [positions_section(found.positions[:, : facts["dim"]], found.headings, colours)]
        if method in ("ase", "lse"):
            parts.append(scree_section(_scree(graph, method, facts, chosen), facts["dim"]))
        if colours is not None:
            title = "The classes found" if labels is None else "The labels"
            parts.append(partitions_section(graph, {title: colours}))
        return [*parts, degree_section(graph)]

    return Result(f"{method.upper()} of {arguments.graph.name}", lines, facts, table, sections)


def _numbered(stem: str, count: int) -> list[str]:
    return [f"{stem}{number + 1}" for number in range(count)]


def _spectral(record: Any) -> _Embedding:
    import numpy as np

    positions, headings, kind = record.positions, _numbered("x", record.dim), "eigenvalues"
    if record.in_positions is not None:
        positions, kind = np.hstack([positions, record.in_positions]), "singular values"
        headings = _numbered("out", record.dim) + _numbered("in", record.dim)
    shown = ", ".join(f"{value:.4g}" for value in record.eigenvalues[:_VALUES_SHOWN])
    fields = "dim", "eigenvalues", "singular_values", "converged"
    words = f"{kind} {shown}{', ...' * (record.dim > _VALUES_SHOWN)}"
    return _Embedding(positions, headings, words, {name: getattr(record, name) for name in fields})


def _encoded(record: Any, labelled: bool) -> _Embedding:
    words = f"the mean link to each class {'of the labels' if labelled else 'that it found'}"
    facts = {"dim": len(record.classes), "classes": record.classes}
    return _Embedding(record.positions, [f"class_{name}" for name in record.classes], words, facts)


def _trained(record: Any) -> _Embedding:
    dim = record.positions.shape[1]
    fields = "epochs", "loss", "sampled_loss", "effective_rank"
    facts = {name: getattr(record, name) for name in fields}
    loss = f"{'sampled ' * record.sampled_loss}loss {record.loss:.4f}"
    words = f"{record.epochs:,} epochs, {loss}, effective rank {record.effective_rank:.2f}"
    headings = _numbered("x", dim)
    return _Embedding(record.positions, headings, words, {"dim": dim} | facts)


def _recovery(found: _Embedding, labels: Array, seed: int) -> tuple[str, dict[str, Any]] | None:
    """How well k-means finds the labels. It sees directions, since length mostly follows degree."""
    from engine.embedding.encoder import unit_length
    from engine.partitions.kmeans import kmeans
    from engine.partitions.labels import encode_labels

    k = len(encode_labels(labels, len(labels))[1])
    if not 1 < k <= _MOST_CLASSES:
        return None
    stage("comparing with the labels")
    directions = unit_length(found.positions)
    return agreement(kmeans(directions, k, seed, 4 if len(labels) * k < 1e6 else 1), labels)


def _scree(graph: Graph, method: str, facts: dict[str, Any], chosen: dict[str, Any]) -> Array:
    """Values past the dimension kept, to show what was left out. The positions stay as they are."""
    count = min(graph.n_nodes, max(facts["dim"] + 2, _SCREE_LENGTH))
    if len(facts["singular_values"]) >= count:
        return facts["singular_values"]
    embed = getattr(engine, method)
    return embed(graph, 1, n_values=count, tolerance=0.01, **chosen).singular_values
