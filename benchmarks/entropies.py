"""Print the entropy table of docs/entropy.md: `python -m benchmarks.entropies`."""

from functools import partial

import engine

# The number of classes in each graph's labels.
GROUPS = {
    "karate": 2,
    "cora": 7,
    "citeseer": 6,
    "pubmed": 3,
    "email_eu": 42,
    "polblogs": 2,
    "amazon_photo": 8,
    "amazon_computers": 10,
}


def main() -> None:
    print("| Graph | H2 | high | K | H2 at K | high | H3 | high |\n" + "|---" * 8 + "|")
    for name, k in GROUPS.items():
        graph, _ = engine.load_dataset(name)
        searches = engine.cluster, partial(engine.cluster, k=k), engine.encoding_tree
        cells = [
            f"{search(graph, effort=effort).entropy:.4f}"
            for search in searches
            for effort in ("default", "high")
        ]
        print("|", " | ".join([name, *cells[:2], str(k), *cells[2:]]), "|", flush=True)


if __name__ == "__main__":
    main()
