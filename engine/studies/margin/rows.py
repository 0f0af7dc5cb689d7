"""A margin as rows of a table."""

from typing import Any

import numpy as np
import pandas as pd

from engine.arrays import Array
from engine.entropy.evaluate import Scorer
from engine.graph.graph import Graph
from engine.inference.audit.margins import Margin
from engine.partitions.agreement import agreement, nmi
from engine.randomness import stream_key
from engine.studies.base import Cell, Tables
from engine.studies.graph_sets import partition_by


def _groups(found: Margin) -> str:
    return "free" if found.k is None else "fixed"


def margin_row(found: Margin, labels: Array) -> dict[str, Any]:
    return {
        "groups": _groups(found),
        "h2_of_labels": found.entropy,
        "radius": found.eta,
        "margin": found.value,
        "sampled_margin": found.sampled_gamma[found.radius == found.eta].item(),
        "witness_vi": np.nan if found.witness is None else found.witness_vi,
        "witness_nmi": np.nan if found.witness is None else nmi(found.witness, labels, "cpu"),
    }


def trial_rows(found: Margin, key: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(key | {"groups": _groups(found), "radius": found.eta} | vars(found.trials))


def method_tables(
    methods: list[str] | None, graph: Graph, labels: Array, cell: Cell, key: int, device: str
) -> Tables:
    """Where each clustering method's partition lies, in the terms of a margin's candidates."""
    scorer, rows = Scorer(graph), []
    counted = np.where(scorer.active, labels, -1)
    for method in methods or []:
        found = partition_by(method, graph, labels, stream_key(key, method), device)
        scores = {name: each.item() for name, each in agreement(found, counted)._asdict().items()}
        delta = scorer.h2(np.where(counted < 0, -1, found)) - scorer.h2(labels)
        rows.append(
            cell.key | {"method": method, "found_k": int(found.max()) + 1, "delta": delta} | scores
        )
    return {"methods": pd.DataFrame(rows)} if rows else {}
