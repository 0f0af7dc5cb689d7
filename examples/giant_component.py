"""How large is the largest component of a random graph with mean degree c?"""

from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
import pandas as pd
import torch
from pydantic import Field
from scipy import sparse

from engine.randomness import generator
from engine.report.page import Section
from engine.report.plotting import band, panels
from engine.studies import Axis, Cell, Count, Study, Tables


class GiantComponent(Study):
    title = "The giant component"
    question = "What share of the nodes does the largest component hold?"

    n: Count
    degrees: Axis[Annotated[float, Field(gt=0)]]
    replicates: Count

    def cells(self) -> list[Cell]:
        return [
            Cell({"degree": degree, "replicate": replicate}, seconds=1e-7 * self.n * (1 + degree))
            for replicate in range(self.replicates)
            for degree in self.degrees
        ]

    def run(self, cells: Sequence[Cell], device: torch.device) -> list[Tables]:
        return [{"results": pd.DataFrame([cell.key | self.measure(cell)])} for cell in cells]

    def measure(self, cell: Cell) -> dict[str, float]:
        # Keyed by the cell, so that the row is the same in any batch, worker or shard.
        rng = generator(self.seed, cell.name)
        ends = rng.integers(self.n, size=(2, round(self.n * float(cell.key["degree"]) / 2)))
        graph = sparse.csr_array((np.ones(ends.shape[1]), tuple(ends)), (self.n, self.n))
        _, labels = sparse.csgraph.connected_components(graph, directed=False)
        return {"share": np.bincount(labels).max() / self.n}

    def summarise(self, tables: Tables) -> pd.DataFrame:
        return tables["results"].groupby("degree")["share"].agg(["mean", "std"]).reset_index()

    def report(self, tables: Tables) -> Iterator[Section]:
        summary = self.summarise(tables)
        figure, ((axes,),) = panels()
        band(axes, summary["degree"], summary["mean"], 2 * summary["std"], "mean ± 2 s.d.")
        axes.set(xlabel="Mean degree", ylabel="Share of the nodes")
        yield Section("share", "The largest component", figure=figure, table=summary)
