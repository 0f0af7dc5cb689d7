"""Random graphs with nothing planted, on which every test's false alarms are counted.

A kind takes a model seed and a draw seed. Two draws of one model seed are independent, and share
their edge probabilities.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse, spatial

from engine.arrays import Array
from engine.graph.graph import Graph
from engine.randomness import generator

Kind = Callable[[int, int], Graph]
N_NODES = 400


def undirected(entries: Array) -> Graph:
    """The graph of a square matrix's upper triangle."""
    upper = np.triu(entries, 1).astype(float)
    return Graph(sparse.csr_array(upper + upper.T))


def coins(probabilities: Array, seed: int, draw: int) -> Array:
    return generator(seed, "links", draw).random(probabilities.shape) < probabilities


def blocks(inside: float, between: float, k: int = 4) -> Array:
    labels = np.arange(N_NODES) * k // N_NODES
    return np.where(labels[:, None] == labels, inside, between)


def hubs(seed: int) -> Array:
    """Products of node weights of mean 1, from a power law of exponent 2.5."""
    weights = 1 + generator(seed, "hubs").pareto(1.5, N_NODES)
    return np.outer(weights, weights) / weights.mean() ** 2


def erdos_renyi(seed: int, draw: int) -> Graph:
    return undirected(coins(blocks(0.05, 0.05), seed, draw))


def sbm(seed: int, draw: int) -> Graph:
    return undirected(coins(blocks(0.3, 0.05), seed, draw))


def dcsbm(seed: int, draw: int) -> Graph:
    return undirected(coins(blocks(0.12, 0.02) * hubs(seed), seed, draw))


def geometric(seed: int, draw: int) -> Graph:
    """Points in the unit square; 80% of the pairs within 0.14 of each other are linked."""
    points = generator(seed, "points").random((N_NODES, 2))
    return undirected(coins(0.8 * (spatial.distance_matrix(points, points) < 0.14), seed, draw))


def poisson(seed: int, draw: int) -> Graph:
    """Counts whose means are products of log-normal node weights. There are no groups."""
    weights = generator(seed, "hubs").lognormal(0, 1, N_NODES)
    return undirected(generator(seed, "counts", draw).poisson(0.05 * np.outer(weights, weights)))


def lognormal(seed: int, draw: int) -> Graph:
    """Log-normal weights on a graph with hubs, whose links are the heavier. There are no groups."""
    products = hubs(seed)
    weights = generator(seed, "weights", draw).lognormal(np.log(products) / 2, 1.5)
    return undirected(coins(0.05 * products, seed, draw) * weights)


KINDS: dict[str, Kind] = {
    "Erdős–Rényi": erdos_renyi,
    "SBM": sbm,
    "DC-SBM": dcsbm,
    "geometric": geometric,
}
WEIGHTED_KINDS: dict[str, Kind] = {"Poisson weights": poisson, "log-normal weights": lognormal}
