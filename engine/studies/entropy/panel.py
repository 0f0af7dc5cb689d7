"""What the two correlation experiments share: does the method of lower entropy score better?"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import pandas as pd
import torch

from engine.arrays import Array
from engine.clustering.minimise import h3_above
from engine.clustering.panel import CHOOSE_K, cluster
from engine.entropy.evaluate import Scorer
from engine.graph.graph import Graph
from engine.partitions.agreement import agreement
from engine.randomness import stream_key
from engine.studies.base import Axis, Study, Tables
from engine.studies.entropy.correlation import correlations
from engine.studies.graph_sets import Replicates, class_count

if TYPE_CHECKING:
    from engine.report.page import Section

Method = Literal[
    "spectral",
    "leiden_cpm",
    "leiden_modularity",
    "se_hybrid",
    "se_pure",
    "se_free",
    "infomap",
    "greedy_modularity",
]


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
        k = None if method in CHOOSE_K else class_count(labels)
        key = stream_key(self.seed, name, method, seed)
        found = cluster(graph, method, k, regularised=False, seed=key, device=str(device))
        scores = agreement(found.labels, labels)._asdict()
        # One key for a dataset, so that equal partitions tie in H3 as they do in H2.
        h3 = h3_above(Scorer(graph), found.labels, stream_key(self.seed, name, "h3"))
        run = {"dataset": name, "method": method, "seed": seed, "k": found.k}
        return run | {"h2": found.entropy, "h3": h3} | {x: y.item() for x, y in scores.items()}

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
