"""What the two correlation experiments share: does the method of lower entropy score better?"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd
import torch

from engine.arrays import Array
from engine.clustering.minimise import h3_above
from engine.entropy.evaluate import Scorer
from engine.graph.graph import Graph
from engine.partitions.agreement import agreement
from engine.randomness import stream_key
from engine.studies.base import Axis, Study, Tables
from engine.studies.entropy.correlation import correlations
from engine.studies.graph_sets import Method, Replicates, partition_by

if TYPE_CHECKING:
    from engine.report.page import Section

_CLEAR_RHO = -0.5


class PanelStudy(Study):
    question = (
        "A panel of methods clusters each graph. Where Spearman's ρ between a partition's entropy "
        "and its agreement with the labels is near −1, lower entropy means better labels."
    )
    # The ρ(H2, NMI) and ρ(H2, ARI) in "When Does Structural Entropy Track External Labels?".
    published: ClassVar[dict[str, tuple[float, float]]] = {}

    revisions = (
        "`se_pure` and `se_hybrid` now start from random partitions, as the manual says.",
        "Leiden now moves nodes on the way back from its coarsest level, in fewer passes.",
    )

    methods: Axis[Method]
    replicates: Replicates

    def row(
        self, name: str, graph: Graph, labels: Array, method: str, seed: int, device: torch.device
    ) -> dict[str, Any]:
        key, scorer = stream_key(self.seed, name, method, seed), Scorer(graph)
        found = partition_by(method, graph, labels, key, str(device))
        scores = agreement(found, labels)._asdict()
        # One key for a dataset, so that equal partitions tie in H3 as they do in H2.
        h3 = h3_above(scorer, found, stream_key(self.seed, name, "h3"))
        run = {"dataset": name, "method": method, "seed": seed, "k": int(found.max()) + 1}
        return run | {"h2": scorer.h2(found), "h3": h3} | {x: y.item() for x, y in scores.items()}

    def answer(self, tables: Tables) -> str:
        results, summary = tables["results"], self.summarise(tables)
        of_graphs = summary[summary.dataset.isin(results.dataset) & (summary.entropy == "h2")]
        rho = of_graphs[of_graphs.accuracy == "nmi"].set_index("dataset").rho.dropna()
        means = results.groupby("method").nmi.mean()
        best = f"The highest mean NMI, {means.max():.2f}, is that of {means.idxmax()}."
        if rho.empty:
            return f"Entropy or accuracy is the same in every run, so ρ is undefined. {best}"
        spread = f"is {rho.iloc[0]:+.2f}"
        if len(rho) > 1:
            spread = (
                f"runs from {rho.min():+.2f} ({rho.idxmin()}) to {rho.max():+.2f} ({rho.idxmax()})"
            )
        return (
            f"Lower entropy goes with better labels, at a ρ of {_CLEAR_RHO:.1f} or below, on "
            f"{(rho <= _CLEAR_RHO).sum()} of {of_graphs.dataset.nunique()} graphs: ρ(H2, NMI) "
            f"{spread}. {best}"
        )

    def summarise(self, tables: Tables) -> pd.DataFrame:
        summary = correlations(tables["results"], self.seed)
        known = {
            (name, "h2", accuracy): rho
            for name, pair in self.published.items()
            for accuracy, rho in zip(("nmi", "ari"), pair, strict=True)
        }
        keys = zip(summary.dataset, summary.entropy, summary.accuracy, strict=True)
        return summary.assign(published=[known.get(key, float("nan")) for key in keys])

    def report(self, tables: Tables) -> Iterable["Section"]:
        from engine.studies.entropy import figures

        return figures.sections(self.summarise(tables), tables)
