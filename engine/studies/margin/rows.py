"""A margin as rows of a table."""

from typing import Any

import numpy as np
import pandas as pd

from engine.arrays import Array
from engine.inference.audit.margins import Margin
from engine.partitions.agreement import nmi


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
