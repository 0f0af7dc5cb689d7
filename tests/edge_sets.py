"""A graph as a dict from pairs of names to weights."""

from scipy import sparse


def edges(graph):
    entries = (graph.csr if graph.directed else sparse.triu(graph.csr)).tocoo()
    pairs = zip(graph.names[entries.row], graph.names[entries.col], strict=True)
    keys = pairs if graph.directed else (tuple(sorted(pair)) for pair in pairs)
    return dict(zip(keys, entries.data.tolist(), strict=True))


def undirected(rows):
    return {tuple(sorted(row[:2])): row[2] if len(row) > 2 else 1 for row in rows}
