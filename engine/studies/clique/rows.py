"""The tables that a clique experiment stores."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from torch import Tensor

from engine.studies.base import Cell, Tables
from engine.studies.clique.design import DESIGN, DIAGNOSTICS, UNALIGNED, Variant
from engine.studies.clique.measures import MEASURES, Moves, measure_moves


class Embedded(NamedTuple):
    method: str
    dim: int | None
    positions: Tensor  # (replicates · variants, n, width)
    diagnostics: dict[str, Tensor]


class Rows:
    """Gathers a batch's measurements into each cell's tables."""

    def __init__(
        self, cells: Sequence[Cell], variants: list[Variant], members: Tensor, largest: bool
    ) -> None:
        self.cells, self.variants, self.members, self.largest = cells, variants, members, largest
        self.design = pd.DataFrame(variants).astype({"size": "string", "clique_size": "Int64"})
        self.design.loc[self.design["clique_size"] == 0, ["size", "clique_size"]] = pd.NA
        self.parts: dict[str, list[pd.DataFrame]] = {}

    def _by_replicate(self, values: Tensor) -> Tensor:
        return values.unflatten(0, self.members.shape[:2])

    def _append(self, table: str, turns: Any, variants: Any, **columns: Any) -> None:
        """Rows of any of the batch's cells, which `turns` counts from 0."""
        replicates = np.array([cell.key["replicate"] for cell in self.cells])[turns]
        design = self.design.iloc[variants].set_axis(turns)
        frame = design.assign(n=self.members.shape[2], replicate=replicates, **columns)
        self.parts.setdefault(table, []).append(frame)

    def add_spectra(self, values: Tensor) -> None:
        spectra = self._by_replicate(values).numpy(force=True)
        turns, variants, ranks = np.indices(spectra.shape).reshape(3, -1)
        self._append("spectra", turns, variants, rank=ranks + 1, singular_value=spectra.ravel())

    def add(self, embedded: Embedded) -> None:
        positions, aligned = (
            self._by_replicate(embedded.positions),
            embedded.method not in UNALIGNED,
        )
        moves = measure_moves(positions[:, :1], positions[:, 1:], self.members[:, 1:], aligned)
        found = {
            name: self._by_replicate(each)[:, 1:] for name, each in embedded.diagnostics.items()
        }
        found |= moves.measures
        values = {
            name: found[name].double().numpy(force=True).ravel() if name in found else np.nan
            for name in (*MEASURES, *DIAGNOSTICS)
        }
        names = {"method": embedded.method, "dim": embedded.dim or np.nan}
        turns, variants = np.indices(moves.per_node.shape[:2]).reshape(2, -1)
        self._append("results", turns, variants + 1, **names, **values)
        for turn, cell in enumerate(self.cells):
            if self.largest and cell.key["replicate"] == 0:
                self._add_nodes(turn, moves, **names)

    def _add_nodes(self, turn: int, moves: Moves, **names: Any) -> None:
        variants, nodes = np.indices(moves.per_node.shape[1:]).reshape(2, -1)
        per_node = {
            "member": self.members[turn, 1:],
            "squared_distance": moves.per_node[turn],
            "aligned_squared_distance": moves.aligned_per_node[turn],
        }
        values = {name: each.numpy(force=True).ravel() for name, each in per_node.items()}
        turns = np.full_like(nodes, turn)
        self._append("nodes", turns, variants + 1, **names, node=nodes, **values)

    def tables(self) -> list[Tables]:
        tables: list[Tables] = [{} for _ in self.cells]
        for name, frames in self.parts.items():
            table = pd.concat(frames)
            first = [column for column in DESIGN if column in table]
            table = table[first + [column for column in table if column not in first]]
            table = table.astype({each: "Int64" for each in ("dim", "groups") if each in table})
            for turn, rows in table.groupby(level=0):
                tables[turn][name] = rows.reset_index(drop=True)
        return tables
