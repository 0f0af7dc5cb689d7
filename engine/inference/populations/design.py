"""Which relabellings of the graphs are as likely as the true one, if the groups are alike."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from engine.arrays import Array
from engine.errors import InputError


@dataclass(frozen=True)
class Design:
    """Labels are shuffled among the units of a stratum. A unit is a graph, or a whole subject."""

    groups: Array  # (K,) names, in order of first appearance.
    labels: Array  # (units,) each one's group.
    strata: Array  # (units,)
    units: Array  # (m,) each graph's unit.
    shuffled: str  # "graphs", "within subjects" or "subjects".

    @classmethod
    def of(cls, groups: Any, subjects: Any, m: int) -> Self:
        labels, names = _codes(groups, m, "group")
        if len(names) < 2:
            raise InputError(f"all graphs are in the group {names[0]!r}; two groups are needed")
        design = cls(names, labels, np.zeros(m, int), np.arange(m), "graphs")
        if subjects is not None:
            owners, people = _codes(subjects, m, "subject")
            own = labels[np.unique(owners, return_index=True)[1]]
            if (own[owners] == labels).all():
                design = cls(names, own, np.zeros(len(people), int), owners, "subjects")
            else:
                design = cls(names, labels, owners, np.arange(m), "within subjects")
        if (sizes := np.bincount(design.labels)).min() < 2:
            unit = "subject" if design.shuffled == "subjects" else "graph"
            raise InputError(
                f"the group {names[sizes.argmin()]!r} has one {unit}, so its variation is "
                "unknown; each group needs two or more, and compare tests a single pair"
            )
        return design

    @property
    def least_p_value(self) -> float:
        """The share of relabellings that give the true split, whatever the groups are called."""
        counts = np.zeros((self.strata.max() + 1, len(self.groups)), int)
        np.add.at(counts, (self.strata, self.labels), 1)
        alike = Counter(map(tuple, counts.T)).values()
        above, below = [*alike, *counts.ravel()], counts.sum(1)
        return math.exp(
            sum(math.lgamma(k + 1) for k in above) - sum(math.lgamma(k + 1) for k in below)
        )

    @property
    def residuals(self) -> Array:
        """(m, m): the projection that takes away each stratum's mean."""
        strata = self.strata[self.units]
        together = strata[:, None] == strata
        return np.eye(len(strata)) - together / together.sum(0)

    def contrasts(self, resamples: int, rng: np.random.Generator) -> Array:
        """(m, 1 + resamples, K − 1), the true labels first.

        The squares of a feature's products with one labelling's contrasts add up to its sum of
        squares between the groups.
        """
        order = np.argsort(self.strata, kind="stable")
        draws = np.argsort(self.strata + rng.random((resamples, len(order))), 1)
        labels = np.tile(self.labels, (resamples + 1, 1))
        labels[1:, order] = self.labels[draws]
        labels = labels[:, self.units].T
        columns = []
        for group in range(1, len(self.groups)):  # Helmert's: each group against those before it.
            own, earlier = labels == group, labels < group
            column = own / own.sum(0) - earlier / earlier.sum(0)
            columns.append(self.residuals @ (column / np.linalg.norm(column, axis=0)))
        return np.stack(columns, 2)


def _codes(given: Any, m: int, what: str) -> tuple[Array, Array]:
    values = np.asarray(given.tolist() if hasattr(given, "tolist") else given, object)
    if values.shape != (m,):
        found = len(values) if values.ndim == 1 else f"shape {values.shape}"
        raise InputError(f"each of the {m} graphs needs one {what}, but {what}s has {found}")
    code_of: dict[Any, int] = {}
    for place, value in enumerate(values):
        if value is None or str(value) in ("", "nan", "<NA>"):
            raise InputError(f"graph {place} has no {what}")
        code_of.setdefault(value, len(code_of))
    return np.array([code_of[value] for value in values]), np.fromiter(code_of, object)
