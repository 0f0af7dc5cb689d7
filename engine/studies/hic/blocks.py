"""How H2 changes when planted contiguous blocks are shifted, merged or split."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from engine.arrays import Array
from engine.entropy.evaluate import structural_entropy
from engine.hic.simulation import block_map

UNEQUAL_SIZES, UNEQUAL_RATIO = (5, 5, 40, 10, 10), 100.0
_ROUNDING = 1e-12


def labels_of(boundaries: Any, n_bins: int) -> Array:
    return np.searchsorted(np.sort(boundaries), np.arange(n_bins), "right")


def rises(matrix: Array, boundaries: Array, changed: Sequence[Any]) -> Array:
    """H2 of each list of boundaries in `changed`, less that of `boundaries`."""
    labels = np.stack([labels_of(each, len(matrix)) for each in (boundaries, *changed)])
    entropies = structural_entropy(matrix, labels, device="cpu")
    return entropies[1:] - entropies[0]


def single_changes(boundaries: Array, n_bins: int) -> Iterator[tuple[str, int, int, Array]]:
    """(change, the boundary or block it touches, by how many bins, the new boundaries)."""
    edges = np.r_[0, boundaries, n_bins]
    for at, place in enumerate(boundaries):
        others = np.delete(boundaries, at)
        yield "merge", at, 0, others
        for to in range(edges[at] + 1, edges[at + 2]):
            if to != place:
                yield "shift", at, int(to - place), np.r_[others, to]
    for at, (start, stop) in enumerate(itertools.pairwise(edges)):
        for to in range(start + 1, stop):
            yield "split", at, int(to - start), np.r_[boundaries, to]


def change_table(matrix: Array, boundaries: Array) -> pd.DataFrame:
    changes = list(single_changes(boundaries, len(matrix)))
    table = pd.DataFrame([each[:3] for each in changes], columns=["change", "at", "bins"])
    return table.assign(rise=rises(matrix, boundaries, [each[3] for each in changes]))


def block_rows(sizes: Sequence[int], ratio: float) -> pd.DataFrame:
    """Every single change, and pairs of shifts with the sum of their separate rises."""
    matrix, boundaries = block_map(sizes, 1, 1 / ratio)[0], np.cumsum(sizes)[:-1]
    parts = [change_table(matrix, boundaries)]
    alone = parts[0].query("change == 'shift'").set_index(["at", "bins"])["rise"]
    for change, other in (("adjacent shifts", 1), ("separate shifts", 2)):
        if other < len(boundaries) and (steps := range(1, (min(sizes) + 1) // 2)):
            moved = np.isin(np.arange(len(boundaries)), [0, other])
            together = rises(matrix, boundaries, [boundaries + step * moved for step in steps])
            summed = [alone[0, step] + alone[other, step] for step in steps]
            columns = {"change": change, "at": 0, "bins": steps, "rise": together}
            parts.append(pd.DataFrame(columns | {"summed": summed}))
    table = pd.concat(parts, ignore_index=True).reindex(columns=[*parts[0], "summed"])
    return table.assign(blocks=len(sizes), ratio=ratio, equal=len(set(sizes)) == 1)


def claim_counts(table: pd.DataFrame) -> dict[str, tuple[int, int]]:
    """For each claim, the cases in which it holds and the cases tried."""
    equal = table[table["equal"]]
    shifts, merges, splits = (equal[equal["change"] == c] for c in ("shift", "merge", "split"))
    outward = shifts.assign(side=np.sign(shifts["bins"]), size=shifts["bins"].abs())
    by_size = outward.sort_values("size").groupby(["blocks", "ratio", "at", "side"])["rise"].diff()
    by_ratio = shifts.sort_values("ratio").groupby(["blocks", "at", "bins"])["rise"].diff()
    predicted = merges["ratio"] > np.log2(merges["blocks"] / 2)
    unequal = table[~table["equal"] & (table["change"] == "split")]
    held = {
        "a shift of one bin raises H2": shifts.loc[shifts["bins"].abs() == 1, "rise"] > _ROUNDING,
        "any shift raises H2": shifts["rise"] > _ROUNDING,
        "a split raises H2": splits["rise"] > _ROUNDING,
        "a merge raises H2": merges["rise"] > _ROUNDING,
        "a merge raises H2 just when a/b > log₂(K/2)": (merges["rise"] > 0) == predicted,
        "one bin more of shift raises H2 further": by_size.dropna() > 0,
        "a higher a/b makes a shift cost more": by_ratio.dropna() > 0,
    }
    for change in ("separate shifts", "adjacent shifts"):
        pairs = equal[equal["change"] == change]
        held[f"{change} add"] = (pairs["rise"] - pairs["summed"]).abs() < _ROUNDING
    held["a split of unequal blocks raises H2"] = unequal["rise"] > _ROUNDING
    return {claim: (int(cases.sum()), len(cases)) for claim, cases in held.items()}
