"""What several commands say in the same way."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from engine.cli.inputs import counted
from engine.inference import LEVEL

if TYPE_CHECKING:
    from engine.arrays import Array

_NAMES_SHOWN, _SIZES_SHOWN = 12, 10


def name_list(names: Array) -> str:
    rest = len(names) - _NAMES_SHOWN
    return ", ".join(map(str, names[:_NAMES_SHOWN])) + (f" and {rest:,} more" if rest > 0 else "")


def group_sizes(labels: Array) -> tuple[str, Array]:
    """Of labels from 0: in words, and all of them, largest first."""
    import numpy as np

    sizes = -np.sort(-np.bincount(labels))
    shown = ", ".join(map(str, sizes[:_SIZES_SHOWN])) + ", ..." * (len(sizes) > _SIZES_SHOWN)
    return f"{counted(len(sizes), 'group')}, sized {shown}", sizes


def significance(p_value: float | None, resamples: int, found: str, not_found: str) -> str:
    if p_value is None:
        return "Not tested against chance, as there were no resamples"
    opening = f"p = {p_value:.3g} from {resamples:,} resamples"
    if 1 / (resamples + 1) > LEVEL:
        return f"{opening}, which are too few to reach {LEVEL}"
    return f"{opening}: {found if p_value <= LEVEL else not_found}"


def agreement(found: Array, labels: Array) -> tuple[str, dict[str, Any]]:
    """How far a partition matches the labels, in words and as facts."""
    from engine.partitions.agreement import ari, nmi, vi

    scores = {score.__name__: score(found, labels, "cpu") for score in (nmi, ari, vi)}
    return "NMI {nmi:.3f}, ARI {ari:.3f}, VI {vi:.3f} bits".format(**scores), scores


def label_column(labels: Array | None, heading: str = "label") -> dict[str, Any]:
    """For a table: an unknown label is an empty cell."""
    if labels is None:
        return {}
    import numpy as np

    return {heading: np.ma.masked_array(labels, labels == -1)}
