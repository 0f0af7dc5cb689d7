"""One row of a survey, and what the rows come to in words."""

import math
from typing import NamedTuple

CLUSTERING, EMBEDDING = "clustering", "embedding"
GRAPH, LABELS = "GRAPH", "LABELS"  # Stand for the files in a command.


class Entry(NamedTuple):
    kind: str  # "clustering" or "embedding".
    method: str
    dim: int | None = None  # Of an embedding.
    k: int | None = None  # The groups that a clustering method found.
    ari: float = math.nan  # With the labels: of the groups, or of the held-out predictions.
    ami: float = math.nan
    accuracy: float = math.nan  # Of the held-out predictions,
    accuracy_se: float = math.nan  # with its binomial standard error.
    beyond_chance: bool = False
    command: str = ""  # Gives this result. Empty for a user's method, and for the control.
    error: str = ""  # Why the method gave no result.

    @property
    def title(self) -> str:
        if self.dim is not None:
            return f"{self.method} in {self.dim:,} dimension{'s' * (self.dim != 1)}"
        return self.method if self.k is None else f"{self.method} ({self.k:,} groups)"


def describe(
    leaders: list[Entry], failures: list[Entry], skipped: list[str], majority: float
) -> str:
    """`leaders` are the best of each kind, the better first."""
    lines = [
        f"Best {entry.kind}: {entry.title}, at ARI {entry.ari:z.2f} and held-out accuracy "
        f"{entry.accuracy:.2f}{'' if entry.beyond_chance else ', which is within chance'}."
        for entry in leaders
    ]
    lines.append(f"Always guessing the commonest label has accuracy {majority:.2f}.")
    useful = [entry for entry in leaders if entry.beyond_chance]
    if not useful:
        lines.append("No method recovers these labels better than chance.")
    purposes = {
        CLUSTERING: "To find such groups without labels",
        EMBEDDING: "To predict the labels of other nodes",
    }
    for entry in useful:
        how = f": {entry.command}" if entry.command else "."
        lines.append(f"{purposes[entry.kind]}, use {entry.title}{how}")
    lines += [f"No result from {entry.title}: {entry.error}" for entry in failures]
    if skipped:
        lines.append(f"Left out as slow on a graph this large, unless named: {', '.join(skipped)}.")
    return "\n".join(lines)
