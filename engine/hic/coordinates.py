"""Lengths and regions as people write them."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

from engine.errors import InputError

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}
_NUMBER = r"(?:\d{1,3}(?:[,_]\d{3})+|\d{1,15})(?:\.\d*)?(?:e\+?\d)?"
_LENGTH = re.compile(rf"\s*({_NUMBER})\s*([kmg]?)(?:bp?)?\s*", re.IGNORECASE)


class Region(NamedTuple):
    """Zero-based and half-open. Without `end`, it runs to the chromosome's."""

    chrom: str
    start: int = 0
    end: int | None = None


def base_pairs(name: str, value: Any, least: int = 1) -> int:
    """From 25000, "25,000", "25kb" or "0.025 Mb"."""
    is_number = isinstance(value, Real | str) and not isinstance(value, bool)
    if is_number and (found := _LENGTH.fullmatch(str(value))):
        length = Decimal(re.sub("[,_]", "", found[1])) * _UNITS[found[2].lower()]
        if length % 1 == 0 and least <= length < 2**53:
            return int(length)
    raise InputError(f"{name} must be a length in base pairs, such as 25000 or 25kb, not {value!r}")


def spell_length(length: float) -> str:
    unit, size = ("Mb", 1e6) if length >= 1e6 else ("kb", 1e3) if length >= 1e3 else ("bp", 1)
    return f"{length / size:.7g} {unit}"


def listing(names: Iterable[Any], most: int = 30) -> str:
    names = [str(name) for name in names]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def parse_region(region: Any, names: Sequence[str] = ()) -> Region:
    """From "chr19", "chr19:30Mb-32.5Mb" or ("chr19", start, end). `names` may hold colons."""
    if isinstance(region, tuple | list) and len(region) == 3:
        chrom, start, end = region
    elif isinstance(region, str | int) and (text := str(region).strip()):
        if text in names or ":" not in text:
            return Region(text)
        chrom, _, span = text.rpartition(":")
        if len(ends := re.split(r"[-–]|\.\.", span)) != 2:
            raise InputError(f"region must be like chr19 or chr19:30Mb-32.5Mb, not {region!r}")
        start, end = ends[0].strip(), ends[1].strip() or None
        if end and re.search("[kmg]", end, re.I) and re.fullmatch(r"[\d.]{1,3}|\d+\.\d+", start):
            start += re.sub("[^kmgKMG]", "", end)  # As in 30-32.5Mb.
    else:
        raise InputError(f"region must be like chr19 or chr19:30Mb-32.5Mb, not {region!r}")
    start = base_pairs("a region's start", start, 0)
    end = None if end is None else base_pairs("a region's end", end, 0)
    if end is not None and end <= start:
        raise InputError(f"the region {region!r} must end after it starts")
    return Region(str(chrom).strip(), start, end)


def plain_name(chrom: str) -> str:
    name = chrom.lower().removeprefix("chr")
    return "m" if name in ("mt", "mito") else name


def locate(region: Any, sizes: dict[str, int], file: str) -> tuple[str, int, int]:
    """The region in the file's own spelling, so that 19 finds chr19, cut to the chromosome."""
    asked, start, end = parse_region(region, list(sizes))
    alike = [name for name in sizes if plain_name(name) == plain_name(asked)]
    if asked not in sizes and len(alike) != 1:
        raise InputError(f"{file} has no chromosome {asked!r}; it has {listing(sizes)}")
    chrom = asked if asked in sizes else alike[0]
    if start >= sizes[chrom]:
        raise InputError(f"the region starts at {start:,}, but {chrom} has {sizes[chrom]:,} bp")
    return chrom, start, min(end or sizes[chrom], sizes[chrom])
