"""`communities` against one run of Leiden, and `survey`."""

from collections.abc import Iterator
from functools import partial

import engine
from benchmarks.harness import Row, alone, versus
from engine import models

GRAPHS = "karate", "cora", "email_eu", "pubmed", "amazon_computers"
RUNS_ALLOWED = 20


def _against_leiden(name: str, graph: engine.Graph, note: str, rounds: int) -> Row:
    # Three passes were the default of release 0.2, by which the target was set.
    peers = {"`leiden`, three passes": partial(engine.leiden, graph, iterations=3)}
    ours = partial(engine.communities, graph)
    return versus(f"`communities`, {name}", ours, peers, 1 / RUNS_ALLOWED, rounds, note)


def run() -> Iterator[Row]:
    for name in GRAPHS:
        graph, labels = engine.load_dataset(name)
        found = engine.communities(graph).labels, engine.leiden(graph, iterations=3)
        ours, theirs = (engine.ari(each, labels) for each in found)
        yield _against_leiden(name, graph, f"ARI {ours:.2f} against {theirs:.2f}", rounds=3)
    blocks = models.sample_sbm(models.equal_sizes(100_000, 100), 0.016, 4e-5)[0]
    yield _against_leiden("100 blocks and 10⁶ edges", blocks, "", rounds=1)
    embeddings = ["ase", "lse", "gee", "random"]
    cora = partial(engine.survey, *engine.load_dataset("cora"), embeddings=embeddings)
    yield alone("`survey`, cora, without the VGAE", cora, rounds=1)
