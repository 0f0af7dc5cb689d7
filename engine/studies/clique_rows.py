"""The tables that a clique experiment stores."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from torch import Tensor

from engine.studies.base import Cell, Tables
from engine.studies.clique_measures import MEASURES, measure_moves

DESIGN = ["n", "clique", "size", "clique_size", "method", "dim"]
DIAGNOSTICS = ["loss", "effective_rank", "groups"]
# The study compares these without alignment.
UNALIGNED = ("gee_labels", "vgae")


class Variant(NamedTuple):
    """One of a replicate's graphs. Its fields name its random streams."""

    clique: str
    size: str = ""
    clique_size: int = 0


ORIGINAL = Variant("original")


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
        self.parts: list[dict[str, list[pd.DataFrame]]] = [{} for _ in cells]

    def _by_replicate(self, values: Tensor) -> Tensor:
        return values.unflatten(0, self.members.shape[:2])

    def _append(self, turn: int, table: str, variants: Any, **columns: Any) -> None:
        key, design = self.cells[turn].key, self.design.iloc[variants]
        frame = pd.DataFrame({"n": key["n"], **design, "replicate": key["replicate"], **columns})
        self.parts[turn].setdefault(table, []).append(frame)

    def add_spectra(self, values: Tensor) -> None:
        for turn, spectra in enumerate(self._by_replicate(values).numpy(force=True)):
            variants, ranks = np.indices(spectra.shape).reshape(2, -1)
            self._append(turn, "spectra", variants, rank=ranks + 1, singular_value=spectra.ravel())

    def add(self, embedded: Embedded) -> None:
        positions, aligned = (
            self._by_replicate(embedded.positions),
            embedded.method not in UNALIGNED,
        )
        moves = measure_moves(positions[:, :1], positions[:, 1:], self.members[:, 1:], aligned)
        found = {
            name: self._by_replicate(each)[:, 1:] for name, each in embedded.diagnostics.items()
        }
        columns = {
            name: each.double().numpy(force=True) for name, each in (moves.measures | found).items()
        }
        names = {"method": embedded.method, "dim": embedded.dim or np.nan}
        for turn, cell in enumerate(self.cells):
            values = {
                name: columns[name][turn] if name in columns else np.nan
                for name in (*MEASURES, *DIAGNOSTICS)
            }
            self._append(turn, "results", slice(1, None), **names, **values)
            if self.largest and cell.key["replicate"] == 0:
                variants, nodes = np.indices(moves.per_node.shape[1:]).reshape(2, -1)
                per_node = {
                    "member": self.members[turn, 1:],
                    "squared_distance": moves.per_node[turn],
                    "aligned_squared_distance": moves.aligned_per_node[turn],
                }
                values = {name: each.numpy(force=True).ravel() for name, each in per_node.items()}
                self._append(turn, "nodes", variants + 1, **names, node=nodes, **values)

    def tables(self) -> list[Tables]:
        def joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
            table = pd.concat(frames, ignore_index=True)
            first = [name for name in DESIGN if name in table]
            table = table[first + [name for name in table if name not in first]]
            return table.astype({name: "Int64" for name in ("dim", "groups") if name in table})

        return [{name: joined(frames) for name, frames in part.items()} for part in self.parts]
