"""One graph or many, as a public function receives them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from engine.arrays import UserArray, comes_from, converter_for
from engine.errors import InputError
from engine.graph.collection import first_named
from engine.graph.graph import Graph


@dataclass(frozen=True)
class Batch:
    graphs: list[Graph]
    single: bool
    to_user: Callable[[Any], UserArray]

    @property
    def n_nodes(self) -> int:
        return self.graphs[0].n_nodes

    def array(self, result: Any) -> UserArray:
        """A (B, ...) result in the caller's kind of array, less its first axis for one graph."""
        return self.to_user(result[0] if self.single else result)

    def scalar(self, result: Any) -> UserArray:
        """A (B,) result likewise, or a Python number for one graph."""
        return result.item() if self.single else self.to_user(result)


def as_batch(source: Any) -> Batch:
    """A graph, a list of graphs on the same nodes, or a (B, n, n) stack."""
    if not holds_many(source):
        return Batch([Graph(source)], True, converter_for(source))
    count = len(source) if isinstance(source, list | tuple) else source.shape[0]
    if count == 0:
        raise InputError("the batch holds no graphs")
    parts = source
    if comes_from(source, "torch", "cupy"):
        from engine.device.gpu_graph import packed_stack

        parts = packed_stack(source) or source
    graphs = [Graph(parts[index]) for index in range(count)]
    reference = first_named(graphs)
    return Batch(
        [graph.in_order_of(reference) for graph in graphs], False, converter_for(source[0])
    )


def holds_many(source: Any) -> bool:
    if not isinstance(source, list | tuple):
        return getattr(source, "ndim", None) == 3
    if not source:
        return True
    first = source[0]
    if isinstance(first, list | tuple):  # A row of one matrix, or a matrix of its own.
        return bool(first) and isinstance(first[0], list | tuple)
    return getattr(first, "ndim", 2) >= 2
