"""Signs that links are made in groups, and a guess at the groups.

A paper or a meeting links all its members at once. Two draws of such a process differ by cliques
that are gained and others that are lost, throughout the graph.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from engine import _kernels as kernels
from engine.arrays import Array
from engine.embedding.spectral import ase
from engine.graph.graph import Graph
from engine.inference.comparison.differences import Differences, pair_numbers
from engine.randomness import generator


@dataclass(frozen=True)
class Settings:
    """Chosen on made-up co-authorship and block models, and on the school and the mice."""

    # The share of nodes set aside, strongest evidence first: a local change is no dependence.
    set_aside: float = 0.2
    # Standard deviations by which gained triangles and lost ones must both exceed chance.
    excess: float = 2.5
    budget: int = 20_000_000  # Entries read in counting triangles, which is ample for that.
    # The low-rank fit, whose rank is kept small enough not to memorise a small graph.
    max_rank: int = 8
    nodes_a_rank: int = 25
    nodes_fitted: int = 500
    # Changes of blocks left none of the clumping, and events mostly over a tenth. A few large
    # events leave none either, but the fit then also tells most signs, as no probabilities would.
    clumping_left: float = 0.02
    variance_left: float = 0.5
    # Guessed events miss some of the dependence: where teams of 10 to 30 overlap heavily, they left
    # an inflation of up to 2.2. A change must be beyond that, and many standard deviations out.
    beyond_inflation: float = 2.5
    beyond_deviations: float = 6.0
    # Events move degrees as much as neighbours. If the neighbours' inflation is this and the
    # degrees have none, communities were rearranged.
    rearranged: float = 1.2
    # The median node's inflation passes this only if about a third of the nodes changed, or more.
    most_changed: float = 2.75
    # Thresholded correlations have at least this median size; weights scaled to a largest of 1
    # are mostly far smaller.
    typical_correlation: float = 0.05


SETTINGS = Settings()


def differs_in_clumps(differences: Differences, node_scores: Array, key: int) -> bool:
    """Whether both all-gained and all-lost triangles are too common for independent pairs."""
    n_linked = np.count_nonzero(np.diff(differences.pooled.indptr))
    nodes = np.argsort(-node_scores, kind="stable")[int(SETTINGS.set_aside * n_linked) :]
    counts = _triangles(_signs(differences), nodes, key)
    if not counts[0] or not counts[3]:
        return False
    gained = counts @ np.arange(4) / (3 * counts.sum())
    # Mixed triangles set the scale, as events add none.
    chances = np.array([1 - gained, gained]) ** 3 / (3 * gained * (1 - gained))
    expected = chances * (counts[1] + counts[2])
    excess = (counts[[0, 3]] - expected) / np.sqrt(1 + expected * (1 + chances))
    return bool(excess.min() > SETTINGS.excess)


def changes_smoothly(differences: Differences, key: int) -> bool:
    """Whether a low-rank change of the edge probabilities explains the clumps.

    Blocks that grow denser or sparser make clumps too, but a few directions then hold them all.
    """
    signs = _signs(differences).astype(np.float32)
    degrees = np.diff(signs.indptr)
    scales = sparse.diags_array((degrees + degrees[degrees > 0].mean()) ** -0.5)
    rank = int(np.clip(np.count_nonzero(degrees) // SETTINGS.nodes_a_rank, 2, SETTINGS.max_rank))
    vectors = scales @ ase(scales @ signs @ scales, rank, tolerance=0.05, device="cpu").positions
    nodes = generator(key, "wedges").permutation(np.flatnonzero(degrees))[: SETTINGS.nodes_fitted]
    rows, changed = signs[nodes], abs(signs)
    features = vectors[nodes.repeat(degrees[nodes])] * vectors[rows.indices]
    features = np.c_[features / (abs(features).max() or 1), np.ones(rows.nnz)]
    residuals = rows.data - features @ np.linalg.lstsq(features, rows.data)[0]
    centred = rows.data - rows.data.mean()

    def clumping(values: Array) -> float:
        """The products of two of a node's changes that a third closes, for each change."""
        own = sparse.csr_array((values, rows.indices, rows.indptr), rows.shape)
        return ((own @ changed).multiply(own).sum(1) / degrees[nodes]).sum()

    explained = clumping(residuals) <= SETTINGS.clumping_left * max(0, clumping(centred))
    return bool(explained and residuals.var() >= SETTINGS.variance_left * centred.var())


def sized_as_correlations(graph: Graph) -> bool:
    """As they are after a threshold, or without their signs."""
    if graph.directed or not graph.weighted:
        return False
    sizes = abs(graph.csr.data)
    bounded = sizes.min() < sizes.max() <= 1 + 1e-6
    ranked = abs(sizes.mean() - 0.5) < 0.01 and sizes.max() > 0.99
    return bool(bounded and not ranked and np.median(sizes) >= SETTINGS.typical_correlation)


def is_balanced(graph: Graph, key: int) -> bool:
    """Whether the signs of a triangle multiply to +1 too often, as those of correlations do."""
    if not graph.signed:
        return False
    counts = _triangles(graph.csr.sign().astype(np.int8), np.arange(graph.n_nodes), key)
    total = max(1, counts.sum())
    by_chance = total * (counts @ [-3, -1, 1, 3] / (3 * total)) ** 3
    return bool(counts @ [-1, 1, -1, 1] - by_chance > SETTINGS.excess * np.sqrt(total))


def in_guessed_events(differences: Differences, first: Graph, second: Graph) -> Differences:
    """With cliques of the second graph that cover its gains, and of the first its losses."""
    n = first.n_nodes
    earlier, later = ((abs(each.csr) + abs(each.csr.T)).sign() for each in (first, second))
    links = earlier + later
    links = sparse.triu(links, 1, "csr") + sparse.tril(links, -1, "csr")
    indptr, columns, _ = _parts(links)
    rows = np.repeat(np.arange(n), np.diff(indptr))
    states = [
        each[rows, columns].astype(np.int8) for each in (_signs(differences), later - earlier)
    ]
    owners = kernels.comparison.cover_with_cliques(indptr, columns, *states)
    covered = (owners >= 0) & (rows < columns)
    numbers = pair_numbers(rows, columns, n)
    pairs, founders = numbers[covered], numbers[owners[covered]]
    places = pairs.searchsorted(differences.units).clip(max=len(pairs) - 1)
    found = pairs[places] == differences.units
    return differences._replace(
        units=np.where(found, founders[places], differences.units), grouped=True
    )


def _triangles(signs: sparse.csr_array, nodes: Array, key: int) -> Array:
    """(4,): how many among `nodes` have 0 to 3 positive sides. A large graph is sampled."""
    # With each pair at its end of lower degree, no hub has a long list.
    nodes = nodes[np.argsort(np.diff(signs.indptr)[nodes], kind="stable")]
    upper = sparse.triu(signs[nodes][:, nodes], 1, "csr")
    order = generator(key, "triangles").permutation(len(nodes))
    return kernels.comparison.signed_triangles(*_parts(upper), order, SETTINGS.budget)


def _signs(differences: Differences) -> sparse.csr_array:
    """Whether each pair gained or lost, over both directions."""
    entries = differences.scorings[0].astype(np.int8), (differences.rows, differences.columns)
    signs = sparse.csr_array(entries, differences.pooled.shape)
    return (signs + signs.T).sign() if differences.directed else signs


def _parts(matrix: sparse.csr_array) -> tuple[Array, Array, Array]:
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data
