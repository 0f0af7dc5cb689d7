"""Callers on simulated chromosomes whose domains are known."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from engine.arrays import Array
from engine.hic.callers import CALLERS
from engine.hic.domains import Domains, call_domains
from engine.hic.scores import against_random, boundary_agreement, label_boundaries
from engine.hic.simulation import SimulatedMap

Row = dict[str, Any]
_RANDOM_DRAWS = 20  # Only their mean is used.


def caller_rows(
    truth: SimulatedMap, rival_windows: Sequence[int], tolerance: int, seed: int
) -> Iterator[Row]:
    def row(method: str, found: Array, level: int = -1, reference: str = "truth") -> Row:
        scores = boundary_agreement(found, label_boundaries(truth.levels[level]), tolerance)
        return {"method": method, "reference": reference, "boundaries": len(found)} | (
            scores._asdict()
        )

    contacts, n = truth.contacts, truth.levels.shape[1]
    default = call_domains(contacts, device="cpu")
    kept = _kept_after_cut(contacts, default)
    yield row("default", default.boundaries) | {"kept_after_cut": kept}
    window_only = call_domains(contacts, decay=False, device="cpu")
    yield row("exact, window only", window_only.boundaries) | {
        "kept_after_cut": _kept_after_cut(contacts, window_only)
    }
    whole = call_domains(contacts, window="whole", device="cpu")
    yield row("exact, whole map", whole.boundaries) | {
        "kept_after_cut": _kept_after_cut(contacts, whole, default.window)
    }
    for name, caller in CALLERS.items():
        yield row(name, caller(contacts))
        for window in rival_windows:
            yield row(f"{name}, window {window}", caller(contacts, window))

    def f1(found: Array) -> float:
        return boundary_agreement(found, truth.boundaries, tolerance).f1

    chance = against_random(f1, truth.boundaries, n, _RANDOM_DRAWS, seed)[0]
    count = len(truth.boundaries)
    yield {"method": "random", "reference": "truth", "boundaries": count, "f1": chance}
    if len(truth.levels) == 2:
        for decay, method in ((True, "default"), (False, "exact, window only")):
            levels = call_domains(contacts, 2, decay=decay, device="cpu").levels
            for level, reference in enumerate(("outer truth", "inner truth")):
                yield row(method, label_boundaries(levels[level]), level, reference)


def _kept_after_cut(contacts: Any, uncut: Domains, window: int | None = None) -> float:
    """The share of boundaries over two windows from a cut that both pieces give again exactly."""
    n, window = contacts.shape[0], window or uncut.window
    cut = 2 * n // 5
    if window is None or not (far := abs(uncut.boundaries - cut) > 2 * window).any():
        return np.nan
    options = {"window": uncut.window or "whole", "decay": uncut.decay, "device": "cpu"}
    left = call_domains(contacts[:cut, :cut], **options).boundaries  # type: ignore[arg-type]
    right = call_domains(contacts[cut:, cut:], **options).boundaries  # type: ignore[arg-type]
    return float(np.isin(uncut.boundaries[far], np.r_[left, right + cut]).mean())
