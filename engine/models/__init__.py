"""Random graph models, and planting cliques in them."""

from engine.models.blocks import (
    equal_sizes,
    power_law_weights,
    sample_bipartite_groups,
    sample_dcsbm,
    sample_sbm,
)
from engine.models.expected import expected_dcsbm, expected_sbm, merge_cost, split_cost
from engine.models.lfr import mixing, sample_lfr
from engine.models.planting import PlantedPair, clique_size, plant_clique, planted_pair
from engine.models.rdpg import labeled_positions, sample_rdpg, unlabeled_positions
from engine.models.rewiring import rewire

__all__ = [
    "PlantedPair",
    "clique_size",
    "equal_sizes",
    "expected_dcsbm",
    "expected_sbm",
    "labeled_positions",
    "merge_cost",
    "mixing",
    "plant_clique",
    "planted_pair",
    "power_law_weights",
    "rewire",
    "sample_bipartite_groups",
    "sample_dcsbm",
    "sample_lfr",
    "sample_rdpg",
    "sample_sbm",
    "split_cost",
    "unlabeled_positions",
]
