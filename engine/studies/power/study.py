"""`power` for several graphs and methods, in cells that can be stored, resumed and sharded."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Annotated

import pandas as pd
from pydantic import AfterValidator, Field

from engine import user_code
from engine.embedding.methods import check_method_name
from engine.inference.power.analysis import Dimension, checked_sizes, count_null_draws
from engine.inference.power.copies import Copies
from engine.inference.power.curves import COLUMNS, LEAST_NULL_DRAWS, power_table, verdict
from engine.inference.power.detectors import BUILT_IN, Detector, detector_for, resolved
from engine.inference.power.settings import MAX_DRAWS, SETTINGS
from engine.inference.power.trials import Trials
from engine.studies import user_graphs
from engine.studies.base import Axis, Cell, Count, Study, Tables

if TYPE_CHECKING:
    import torch

    from engine.report.page import Section

Method = Annotated[str, AfterValidator(partial(check_method_name, built_in=BUILT_IN))]
# Of one embedding of a graph of some thousand nodes. Listing cells must not need the graphs.
_SECONDS = {"ase": 0.003, "gee": 0.005, "random": 0.001}
_OTHER_SECONDS = 0.1


class PowerStudy(Study):
    title = "Power to notice a dense group"
    question = "How small a dense group would each method notice, in noisy copies of this graph?"
    extendable = ()

    graphs: user_graphs.GraphSources
    methods: Axis[Method] | Annotated[dict[str, Method], Field(min_length=1)]
    sizes: Axis[Annotated[int, Field(strict=True, ge=0)]] | None
    fill: Annotated[float, Field(gt=0, le=1)]
    noise: Annotated[float, Field(ge=0, lt=1)]
    dim: Count | None
    replicates: Annotated[Count, Field(le=MAX_DRAWS)]
    null_draws: Annotated[int, Field(strict=True, ge=LEAST_NULL_DRAWS, le=MAX_DRAWS)] | None

    def datasets(self) -> dict[str, str]:
        digests = {}
        for source in self.graphs:
            graph, labels = user_graphs.load(source, self.seed)
            # Here, or every cell would fail on them.
            checked_sizes(self.sizes, graph.n_nodes)
            Dimension(graph, self.dim, "cpu")
            digests[user_graphs.name_of(source)] = graph.digest(labels)
        return digests

    def cells(self) -> list[Cell]:
        """One for each draw; or, since a search goes step by step, one for the whole search."""
        null_draws = count_null_draws(self.null_draws, self.replicates)
        planted = SETTINGS.usual_sizes if self.sizes is None else len(self.sizes)
        embeddings = [
            1 + (draw < null_draws) + planted * (draw < self.replicates)
            for draw in range(max(null_draws, self.replicates))
        ]
        cells = []
        for graph in map(user_graphs.name_of, self.graphs):
            for name, method in user_code.named(self.methods).items():
                key, seconds = (
                    {"graph": graph, "method": name},
                    _SECONDS.get(method, _OTHER_SECONDS),
                )
                if self.sizes is None:
                    cells.append(Cell({**key}, (graph, name), seconds * sum(embeddings)))
                    continue
                for draw, count in enumerate(embeddings):
                    cells.append(Cell({**key, "draw": draw}, (graph, name), seconds * count))
        return cells

    def run(self, cells: Sequence[Cell], device: "torch.device") -> list[Tables]:
        graph, method = (str(cells[0].key[axis]) for axis in ("graph", "method"))
        copies, detector, dim = self._prepared(graph, method, str(device))
        trials = Trials(copies, detector, self.replicates)
        null_draws = count_null_draws(self.null_draws, self.replicates)
        if (sizes := checked_sizes(self.sizes, copies.graph.n_nodes)) is None:
            trials.run_curve(null_draws, None)
        else:
            draws = [int(cell.key["draw"]) for cell in cells]
            trials.run([draw for draw in draws if draw < null_draws], None)
            for size in sizes:
                trials.run([draw for draw in draws if draw < self.replicates], size)
        rows = pd.DataFrame(trials.rows).assign(graph=graph, method=method, dim=dim)
        rows = rows.astype({"dim": "Int64"})[["graph", "method", *rows.columns[:-3], "dim"]]
        if sizes is None:
            return [{"results": rows}]
        return [{"results": rows[rows["draw"] == cell.key["draw"]]} for cell in cells]

    @cached_property
    def _latest(self) -> dict[tuple[str, str, str], tuple[Copies, Detector, int | None]]:
        """One method's batches come in turn, and share its fit to the graph."""
        return {}

    def _prepared(self, graph: str, name: str, device: str) -> tuple[Copies, Detector, int | None]:
        if (graph, name, device) not in self._latest:
            self._latest.clear()
            method = resolved({name: user_code.named(self.methods)[name]})[name]
            source = next(each for each in self.graphs if user_graphs.name_of(each) == graph)
            loaded = user_graphs.load(source, self.seed).graph
            copies = Copies(loaded, self.noise, self.fill, self.seed)
            dim = Dimension(loaded, self.dim, device).of(method)
            detector = detector_for(method, copies, dim, device)
            self._latest[graph, name, device] = copies, detector, dim
        return self._latest[graph, name, device]

    def summarise(self, tables: Tables) -> pd.DataFrame:
        rows = [
            (graph, *row)
            for graph, trials in tables["results"].groupby("graph")
            for row in power_table(trials).itertuples(index=False)
        ]
        return pd.DataFrame(rows, columns=["graph", *COLUMNS])

    def answer(self, tables: Tables) -> str:
        graphs = self.summarise(tables).groupby("graph")
        return "\n".join(f"{graph}. {verdict(table, self.fill)}" for graph, table in graphs)

    def report(self, tables: Tables) -> Iterator["Section"]:
        from engine.report.power import power_sections

        for number, (graph, table) in enumerate(self.summarise(tables).groupby("graph"), 1):
            yield from power_sections(table[COLUMNS], graph, f"_{number}")
