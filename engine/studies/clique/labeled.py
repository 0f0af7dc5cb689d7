"""Cliques planted in the random dot product graph with three labelled classes."""

from pydantic import PositiveFloat

from engine.arrays import Array
from engine.models.rdpg import labeled_positions
from engine.studies.clique.rdpg import CliqueRdpg


class CliqueLabeled(CliqueRdpg):
    title = "Planted cliques in random dot product graphs with three classes"
    model = "labeled"

    concentration: PositiveFloat

    def positions(self, n: int, key: int) -> tuple[Array, Array]:
        return labeled_positions(n, key, self.concentration)
