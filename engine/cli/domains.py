"""graphsweep domains"""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.cli import maps
from engine.cli.inputs import MAP_HELP
from engine.cli.options import add_device, add_outputs, given
from engine.cli.output import Result
from engine.cli.progress import stage
from engine.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from engine.hic.domains import Domains
    from engine.report.page import Section

_DOMAIN_EXTRAS = "start_margin", "end_margin", "level"
_BOUNDARY_EXTRAS = "strength", "q_value", "level"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("map", type=Path, help=MAP_HELP)
    maps.add_arguments(parser)
    add = parser.add_argument_group("domains").add_argument
    add("--depth", type=int, default=1, help="most levels of nested domains (default: 1)")
    add(
        "--window",
        metavar="LENGTH",
        help="farthest contact used, and longest outer domain: 2Mb or 200bins (default: 200 bins "
        "or 4 Mb, whichever is more). whole minimises plain H2 or H3, as SuperTAD does",
    )
    add("-k", "--k", type=int, help="minimise entropy with this many (outer) domains a region")
    add(
        "--decay",
        action=BooleanOptionalAction,
        help="test boundaries against distance decay (the default), or minimise entropy",
    )
    add("--boundaries", action="store_true", help="give -o a row for each boundary, not domain")
    add_device(parser)
    kinds = ".bed, .bedpe, .csv, .tsv, .parquet, .bedgraph of strength, or .png for a picture"
    add_outputs(parser, "the domains", kinds)


def run(arguments: Namespace) -> Result:
    kind = maps.output_kind(arguments, (".bed", ".bedpe", *maps.BEDGRAPH))
    if arguments.boundaries and (not arguments.output or kind in maps.PICTURES):
        raise InputError("--boundaries chooses the rows of a table; give -o a file such as a .bed")

    from engine.hic.coordinates import listing
    from engine.hic.domains import call_chromosomes

    own = maps.read_maps(arguments.map, arguments, kind)
    peaks = maps.read_peaks(arguments, own)
    stage("calling domains")
    options = given(arguments, "depth", "k", "window", "decay", "device", "fdr", "min_size")
    calls = call_chromosomes(own, **options)
    if not (found := [each for each in calls if each is not None]):
        raise InputError(f"{arguments.map} has no contacts between different bins there")
    empty = [str(each.chrom) for each, call in zip(own, calls, strict=True) if call is None]
    if empty:
        maps.note(f"no contacts between different bins in {listing(empty)}")
    regions = [_facts(each, arguments.json) for each in found]
    facts = {"resolution": own[0].resolution, "depth": arguments.depth, "regions": regions}
    facts |= {"empty": empty, "n_domains": sum(region["n_domains"][0] for region in regions)}

    def table() -> pd.DataFrame:
        return maps.joined(e.boundary_table() if arguments.boundaries else e.table() for e in found)

    def figure(at: int = 0, most_strips: int = 8) -> Figure:
        from engine.report.contact_maps import domain_figure

        return domain_figure(found[at], most_strips, peaks)

    def sections() -> Iterator[Section]:
        rows = [_row(*each) for each in zip(found, regions, strict=True)]
        text = "Each triangle in the maps below is a domain. Grey bins are unmappable."
        return maps.map_sections(rows, text, [each.contacts for each in found], figure)

    writers = _writers(found, table, _BOUNDARY_EXTRAS if arguments.boundaries else _DOMAIN_EXTRAS)
    title, formats = (
        f"Domains of {maps.file_name(arguments.map)}",
        maps.formats(kind, writers, figure),
    )
    return Result(title, _lines(found, regions), facts, table, sections, formats)


def _writers(found: list[Domains], table: Callable[[], pd.DataFrame], extra: Any) -> maps.Writers:
    from engine.hic.tables import strength_table
    from engine.io.hic.browser import to_bed, to_bedgraph, to_bedpe

    def track() -> bytes:
        return to_bedgraph(maps.joined(map(strength_table, found)), "strength")

    writers = {".bed": lambda: to_bed(table(), extra), ".bedpe": lambda: to_bedpe(table(), extra)}
    return writers | dict.fromkeys(maps.BEDGRAPH, track)


def _facts(domains: Domains, whole: bool) -> dict[str, Any]:
    """Only if `whole`, those that take another pass over the map."""
    import numpy as np

    from engine.hic.spans import domain_spans

    contacts, spans = domains.contacts, domain_spans(domains)
    sizes = contacts.edges[spans.stop] - contacts.edges[spans.start]
    facts = maps.place_facts(contacts) | {
        "balance": contacts.balance,
        "window": domains.window,
        "decay": domains.decay,
        "n_domains": np.bincount(spans.level, minlength=len(domains.levels) + 1)[1:].tolist(),
        "median_size": np.median(sizes[spans.level == 1]),
        "boundaries": contacts.edges[domains.boundaries],
        "margins": domains.margins,
    }
    if whole:
        facts |= {"entropy": domains.entropy, "q_values": domains.q_values}
        facts |= {"strengths": domains.strengths}
    return facts


def _mode(domains: Domains) -> str:
    from engine.hic.coordinates import spell_length

    if domains.decay:
        count = len(domains.boundaries)
        return f"{count:,} significant boundar{'y' if count == 1 else 'ies'}"
    mode = f"window of {domains.window:,} bins" if domains.window else "whole map"
    if domains.window and (size := domains.contacts.resolution):
        mode += f" ({spell_length(domains.window * size)})"
    return f"H{len(domains.levels) + 1} = {domains.entropy:.6f} bits, {mode}"


def _lines(found: list[Domains], regions: list[dict[str, Any]]) -> list[str]:
    from engine.hic.coordinates import spell_length

    lines = []
    for domains, facts in zip(found[: maps.MOST_LINES], regions, strict=False):
        median, (outer, *inner) = facts["median_size"], facts["n_domains"]
        size = spell_length(median) if domains.contacts.in_base_pairs else f"{median:g} bins"
        held = f", holding {sum(inner):,} inner ones" if any(inner) else ""
        weights = f"; balanced by {facts['balance']!r}" if facts["balance"] else ""
        lines.append(
            f"{facts['chrom'] or 'Map'}: {outer:,} domain{'s' * (outer != 1)} of median {size}"
            f"{held}; {_mode(domains)}{weights}"
        )
    if len(found) > 1:
        total = sum(facts["n_domains"][0] for facts in regions)
        lines.append(f"{total:,} domains in {len(found):,} regions")
    return lines


def _row(domains: Domains, facts: dict[str, Any]) -> dict[str, Any]:
    return maps.place_cells(facts) | {
        "Domains by level": " + ".join(str(count) for count in facts["n_domains"] if count),
        "Median size": f"{facts['median_size']:,.0f}",
        "Result": _mode(domains),
    }
