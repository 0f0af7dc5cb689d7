"""What people call the columns of edge lists and label files."""

import re
from collections.abc import Collection, Sequence


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


SOURCES = _words("source src from origin sender start head citing regulator parent bait")
TARGETS = _words(
    "target dst dest destination tgt trg to receiver recipient end tail cited child prey"
)
WEIGHTS = _words(
    "weight weights edgeweight wt w value strength count score combinedscore frequency freq"
)
TIMES = _words("time timestamp ts date datetime year unixtime epoch")
NODES = _words("node nodes id name vertex names")
LABELS = _words(
    "label labels class community group cluster block partition category module membership "
    "modularityclass department club"
)
_OTHERS = _words("type index u v i j s t x y")
_KNOWN = {*SOURCES, *TARGETS, *WEIGHTS, *TIMES, *NODES, *LABELS, *_OTHERS}
_THINGS = (
    "node|vertex|id|name|protein|gene|user|person|author|actor|character|item|word|entity|"
    "interactor|v|n|col|column"
)


def key(heading: str) -> str:
    """ "From Node ID", "from_node" and "FROM" all give "from"; units in brackets are dropped."""
    plain = re.sub(r"[(\[（].*|[\W_]", "", heading.casefold())
    stem = re.sub(r"(node|vertex)?(id|name|index)?$", "", re.sub(r"^(node|vertex)", "", plain))
    return stem if stem in _KNOWN and len(stem) > 1 else "id" if plain and not stem else plain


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
