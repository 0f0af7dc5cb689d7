"""What GML, GraphML and GEXF hold: nodes and edges with attributes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.arrays import Array
from engine.graph.tables import headings
from engine.graph.tables.columns import numerals
from engine.graph.tables.edges import Edges, Weight
from engine.graph.tables.spellings import is_number
from engine.graph.tables.table import table_of
from engine.io.sources import Source
from engine.io.table_files import cell_text

Fields = dict[str, list[Any]]  # By attribute, a value or None for each node or edge.


@dataclass(frozen=True)
class Network:
    source: Source
    names: list[str] | Array
    node_fields: Fields  # Other than the names.
    ends: Array  # (m, 2)
    edge_fields: Fields
    arcs: Array  # (m,): whether each edge is directed.

    def edges(self, weight: Weight) -> Edges:
        fields, weights = self.edge_fields, None
        numeric = [name for name, cells in fields.items() if _is_numeric(cells)]
        name = headings.weight_attribute(self.source, list(fields), numeric, weight)
        if name and len(self.ends):
            given = [1 if cell in (None, "") or cell != cell else cell for cell in fields[name]]
            cells = [*map(str, given)] if any(isinstance(x, str) for x in given) else given
            weights = table_of(self.source, [cells]).numbers(0)
        sources, targets = self.ends.T
        return Edges(sources, targets, weights, self.names, None).with_arcs(self.arcs)


def _is_numeric(cells: list[Any]) -> bool:
    first = next((cell for cell in cells if cell not in (None, "")), "")
    return isinstance(first, float) or is_number(str(first).strip())


def take_names(source: Source, fields: Fields, order: tuple[str, ...], n: int) -> list[str] | Array:
    """The first field in `order` that tells every node apart. It is taken out of `fields`."""
    for field in filter(fields.__contains__, order):
        names = [*map(cell_text, fields[field])]
        if (distinct := len(set(names) - {""})) == n:
            del fields[field]
            return names
        if 2 * distinct > n:  # With fewer, it is a class and was never meant as a name.
            source.note(f"some nodes lack a {field} of their own, so nodes are named by their ids")
    return numerals(np.arange(n))
