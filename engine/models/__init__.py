"""Random graph models, and planting cliques in them."""

from engine.models.planting import PlantedPair, clique_size, plant_clique, planted_pair
from engine.models.rdpg import labeled_positions, sample_rdpg, unlabeled_positions

__all__ = [
    "PlantedPair",
    "clique_size",
    "labeled_positions",
    "plant_clique",
    "planted_pair",
    "sample_rdpg",
    "unlabeled_positions",
]
