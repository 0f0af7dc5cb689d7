"""What people call the columns of edge lists and label files."""

import re
from collections.abc import Collection, Sequence

from engine.graph.tables.origin import Origin


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


SOURCES = _words("source src from origin sender start tail citing regulator parent bait")
TARGETS = _words(
    "target dst dest destination tgt trg to receiver recipient end head cited child prey"
)
WEIGHTS = _words(
    "weight weights edgeweight wt w value strength count score combinedscore frequency freq"
)
TIMES = _words("time timestamp ts date datetime year unixtime epoch")
NODES = _words("node nodes id name vertex names")
LABELS = _words(
    "label labels class community group cluster block partition category module membership "
    "modularityclass department club mclcluster glaycluster"
)
_OTHERS = _words("type index u v i j s t x y")
_KNOWN = {*SOURCES, *TARGETS, *WEIGHTS, *TIMES, *NODES, *LABELS, *_OTHERS}
_THINGS = (
    "node|vertex|id|name|protein|gene|user|person|author|actor|character|item|word|entity|"
    "interactor|v|n|col|column"
)


def plain(heading: str) -> str:
    """In lower case, without punctuation or a unit in brackets."""
    return re.sub(r"[(\[（].*|[\W_]", "", heading.casefold())


def key(heading: str) -> str:
    """ "From Node ID", "from_node" and "FROM" all give "from"."""
    word = plain(heading)
    stem = re.sub(r"(node|vertex)?(id|name|index)?$", "", re.sub(r"^(node|vertex)", "", word))
    return stem if stem in _KNOWN and len(stem) > 1 else "id" if word and not stem else word


def is_known(heading: str) -> bool:
    return key(heading) in _KNOWN or bool(re.fullmatch(f"({_THINGS})(id)?[12ab]?", key(heading)))


def names_a_thing(heading: str) -> bool:
    """Whether this is a whole word for what nodes are, such as "person" or "gene_id"."""
    return len(key(heading)) > 3 and bool(re.fullmatch(f"({_THINGS})(id)?", key(heading)))


def find(headings: Sequence[str], words: Collection[str]) -> list[int]:
    return [index for index, heading in enumerate(headings) if key(heading) in words]


def twins(headings: Sequence[str]) -> tuple[int, int] | None:
    """The first two columns named alike, as protein1 and protein2 are, or u and v."""
    keys = [key(heading) for heading in headings]
    for index, name in enumerate(keys):
        other = {"u": "v", "i": "j"}.get(name)
        if name.endswith(("1", "a")):
            other = name[:-1] + chr(ord(name[-1]) + 1)
        if other in keys:
            return index, keys.index(other)
    return None


def named_ends(header: Sequence[str]) -> tuple[int, int] | None:
    """The columns that are headed as source and target."""

    def best(words: tuple[str, ...]) -> int | None:
        return min(find(header, words), key=lambda c: words.index(key(header[c])), default=None)

    first, second = best(SOURCES), best(TARGETS)
    if first is None or second is None:
        return twins(header)
    if key(header[first]) == "tail" and find(header, ("relation", "rel", "predicate")):
        return second, first  # An arc runs from tail to head, but a knowledge graph's triple back.
    # "start" and "end" may be times, beside node1 and node2.
    return (key(header[first]) == "start" and twins(header)) or (first, second)


def name_edges(header: Sequence[str]) -> bool:
    """Whether these head an edge list. In a matrix, node1 and node2 are followed by node3."""
    if not (ends := named_ends(header)):
        return False
    last = key(header[ends[1]])
    return last[:-1] + chr(ord(last[-1]) + 1) not in map(key, header)


def weight_name(
    source: Origin, names: list[str], numeric: list[str], weight: bool | None
) -> str | None:
    """Which of an edge's named fields is its weight. `weight` is None, or True if one must be."""
    exact = [name for name in names if key(name) in WEIGHTS[:3]]
    likely = exact or [name for name in numeric if key(name) in WEIGHTS]
    likely = likely or (_measures(numeric) if weight else [])
    if len(likely) > 1:
        raise source.error(f"{' or '.join(likely)} could be the weight; set the weight option")
    if weight and not likely:
        raise source.error("the edges have no weights")
    if not likely:
        note_unweighted(source, numeric, "set the weight option")
    return likely[0] if likely else None


def weight_attribute(
    source: Origin, names: list[str], numeric: list[str], weight: str | int | bool | None
) -> str | None:
    """As `weight_name`, unless the user named the attribute or wants none."""
    if weight is None or weight is True:
        return weight_name(source, names, numeric, weight)
    if weight is not False and weight not in names:
        have = ", ".join(names) or "none"
        raise source.error(f"edges have no attribute {weight!r}; they have {have}")
    return None if weight is False else str(weight)


def note_unweighted(source: Origin, numeric: Sequence[str], advice: str) -> None:
    if spare := _measures(numeric):
        listed = ", ".join(map(repr, spare[:5]))
        source.note(f"edges are unweighted; to weigh them by {listed}, {advice}")


def _measures(numeric: Sequence[str]) -> list[str]:
    return [name for name in numeric if key(name) not in ("id", "suid", "key", "index", "")]
