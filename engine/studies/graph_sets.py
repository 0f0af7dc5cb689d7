"""The labelled graphs of the entropy experiments."""

from collections.abc import Iterable
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from engine.arrays import Array
from engine.errors import check_choice
from engine.graph.datasets import DATASETS, load_dataset
from engine.graph.graph import Graph
from engine.models.blocks import power_law_weights, sample_dcsbm
from engine.studies.base import Count

Probability = Annotated[float, Field(ge=0, le=1)]
Replicates = Annotated[Count, Field(le=10_000)]


def _known(name: str) -> str:
    check_choice("a dataset", name, DATASETS)
    return name


Dataset = Annotated[str, AfterValidator(_known)]


def digests(names: Iterable[str]) -> dict[str, str]:
    return {name: Graph.digest(*load_dataset(name)) for name in names}


def class_count(labels: Array) -> int:
    return len(np.unique(labels[labels >= 0]))


def sample_with_hubs(
    sizes: list[int], p_in: float, p_out: float, exponent: float, key: int
) -> tuple[Graph, Array]:
    """A DC-SBM with power-law weights of mean 1. The heaviest pairs are linked for certain."""
    weights = power_law_weights(sum(sizes), exponent, largest=sum(sizes) ** 0.5, seed=key)
    return sample_dcsbm(sizes, p_in, p_out, weights=weights, clip=True, seed=key)
