"""The audit of labelled graphs, public or the user's."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import pandas as pd
import torch

from engine.inference.audit.auditing import audit
from engine.inference.audit.candidates import ROUND_OFF
from engine.partitions.agreement import nmi
from engine.randomness import stream_key
from engine.studies.base import Axis, Cell, Study, Tables
from engine.studies.graph_sets import Method, Replicates, labelled_graph, rough_edges, source_named
from engine.studies.margin.rows import margin_row, method_tables, trial_rows
from engine.studies.user_graphs import GraphSources, digests, name_of

if TYPE_CHECKING:
    from engine.report.page import Section


class MarginReal(Study):
    title = "Margins of real labels"
    question = (
        "Does every partition far from the labels have a higher H2? Random perturbations of the "
        "labels are set beside a search for the worst partition, at free and at fixed K."
    )
    revisions = (
        "The search for a distant witness now tries other groups, so margins differ slightly.",
    )

    graphs: GraphSources
    replicates: Replicates
    methods: Axis[Method] | None = None

    def datasets(self) -> dict[str, str]:
        return digests(self.graphs, self.seed, need_labels=True)

    def cells(self) -> list[Cell]:
        seconds = {name_of(source): 0.1 + 4e-5 * rough_edges(source) for source in self.graphs}
        return [
            Cell({"dataset": name, "seed": seed}, name, seconds[name])
            for seed in range(self.replicates)
            for name in seconds
        ]

    def run(self, cells: Sequence[Cell], device: torch.device) -> list[Tables]:
        return [self._run(cell, device) for cell in cells]

    def _run(self, cell: Cell, device: torch.device) -> Tables:
        name = str(cell.key["dataset"])
        key = stream_key(self.seed, name, int(cell.key["seed"]))
        graph, labels = labelled_graph(source_named(self.graphs, name), key)
        found = audit(graph, labels, seed=key, device=str(device))
        rows = [
            cell.key | margin_row(margin, labels) | {"verdict": found.verdicts[groups]}
            for groups, margin in found.margins.items()
        ]
        check = found.structure
        structure = cell.key | {"finding": check.finding, "saving": check.saving}
        structure |= {"rewired_saving": check.null_savings.mean(), "z_score": check.z_score}
        structure |= {"agreement": check.agreement, "rewired_agreement": check.null_agreement}
        structure |= {"nmi_of_optimum": nmi(found.partition, labels, "cpu")}
        modes = [
            cell.key | {"mode": code, "name": mode.name, "present": mode.present, "text": mode.text}
            for code, mode in found.failure_modes.items()
        ]
        return {
            "results": pd.DataFrame(rows),
            "trials": pd.concat(trial_rows(each, cell.key) for each in found.margins.values()),
            "structure": pd.DataFrame([structure]),
            "modes": pd.DataFrame(modes),
            **method_tables(self.methods, graph, labels, cell, key, str(device)),
        }

    def summarise(self, tables: Tables) -> pd.DataFrame:
        summary = (
            tables["results"]
            .groupby(["dataset", "groups"])
            .agg(
                seeds=("seed", "size"),
                verdict=("verdict", lambda verdicts: " or ".join(sorted(set(verdicts)))),
                h2_of_labels=("h2_of_labels", "first"),
                radius=("radius", "first"),
                sampled_margin=("sampled_margin", "mean"),
                margin=("margin", "mean"),
                margin_sd=("margin", "std"),
                witness_vi=("witness_vi", "mean"),
                witness_nmi=("witness_nmi", "mean"),
            )
        )
        return summary.reset_index()

    def answer(self, tables: Tables) -> str:
        positive = tables["results"].groupby(["groups", "dataset"]).margin.min().gt(ROUND_OFF)
        counts, scores = (
            positive.groupby("groups").sum(),
            tables["structure"].groupby("dataset").nmi_of_optimum.mean(),
        )
        reach = f"of {scores.max():.2f} with the labels"
        if len(scores) > 1:
            reach = (
                f"with the labels from {scores.min():.2f} ({scores.idxmin()}) to "
                f"{scores.max():.2f} ({scores.idxmax()})"
            )
        return (
            f"The partition of lowest H2 has an NMI {reach}. The labels have a positive margin, "
            f"with every seed, on {counts['free']} of {len(scores)} graphs at free K and on "
            f"{counts['fixed']} at their own K."
        )

    def report(self, tables: Tables) -> Iterable["Section"]:
        from engine.studies.margin import figures

        return figures.real_sections(self.summarise(tables), tables)
