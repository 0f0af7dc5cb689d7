"""Small contact maps, and the slow, obvious domain objective."""

import itertools

import numpy as np
import pandas as pd


def random_map(seed, n, density=0.8):
    random = np.random.default_rng(seed)
    upper = np.triu(random.exponential(size=(n, n)) ** 2 * (random.random((n, n)) < density), 1)
    upper[np.arange(n - 1), np.arange(1, n)] += 0.01
    return upper + upper.T


def labels_of(cuts, n):
    return np.searchsorted(sorted(cuts), np.arange(n), "right")


def subsets(places):
    places = list(places)
    return (c for size in range(len(places) + 1) for c in itertools.combinations(places, size))


def all_trees(n, depth):
    """Every list of nested cuts, coarsest first."""
    for inner in subsets(range(1, n)):
        yield from ([outer, inner] for outer in subsets(inner)) if depth == 2 else [[inner]]


def neighbours(tree, cut, n):
    """The trees in which `cut` alone has moved or gone."""

    def changes(level):
        edges = [0, *level, n]
        at = edges.index(cut)
        rest = [each for each in level if each != cut]
        return rest, [to for to in range(edges[at - 1] + 1, edges[at + 1]) if to != cut]

    inner, places = changes(tree[-1])
    for to in [[], *([place] for place in places)]:
        coarser = [sorted([*set(level) - {cut}, *to * (cut in level)]) for level in tree[:-1]]
        yield [*coarser, sorted(inner + to)]
    if len(tree) == 2 and cut in tree[0]:
        outer, places = changes(tree[0])
        yield [outer, tree[1]]
        yield from ([sorted([*outer, to]), tree[1]] for to in places if to in tree[1])


def entropy_by_definition(matrix, tree):
    """Σ (cut / V) log₂(parent's volume / volume) over every node of the tree."""
    n, degrees = len(matrix), matrix.sum(1)
    total, parents = 0.0, np.full(n, degrees.sum())
    for cuts in [*tree, range(1, n)]:
        for start, stop in itertools.pairwise([0, *cuts, n]):
            volume = degrees[start:stop].sum()
            cut = volume - matrix[start:stop, start:stop].sum()
            total += cut * np.log2(parents[start] / volume)
            parents[start:stop] = volume
    return total / degrees.sum()


def windowed_gain(weights, degrees, window, tree):
    """The documented objective of a map with no unmappable bins."""
    n, size = len(weights), min(2 * window, len(weights))
    total, parents = 0.0, np.zeros(n)
    for level, cuts in enumerate(tree):
        for start, stop in itertools.pairwise([0, *cuts, n]):
            if stop - start > window:
                return -np.inf
            around = parents[start] if level else local_volume(degrees, (start + stop) // 2, size)
            parents[start:stop] = volume = degrees[start:stop].sum()
            total += weights[start:stop, start:stop].sum() * np.log2(around / volume)
    return total


def local_volume(degrees, middle, size):
    first = min(max(middle - size // 2, 0), len(degrees) - size)
    return degrees[first : first + size].sum()


def write_cool(uri, maps, resolution, short_by=0, mode="w", **columns):
    """`maps` are dense counts by chromosome; `columns` are added to the bins."""
    import cooler
    from scipy import linalg

    sizes = pd.Series({name: len(each) * resolution - short_by for name, each in maps.items()})
    genome = linalg.block_diag(*maps.values())
    genome[0, -1] += len(maps) > 1  # A contact between chromosomes, which must be left out.
    rows, partners = np.triu(genome).nonzero()
    pixels = pd.DataFrame({"bin1_id": rows, "bin2_id": partners, "count": genome[rows, partners]})
    bins = cooler.binnify(sizes, resolution).assign(**columns)
    cooler.create_cooler(str(uri), bins, pixels.astype(int), mode=mode)
