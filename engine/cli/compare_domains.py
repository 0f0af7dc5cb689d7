"""graphsweep compare-domains"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.cli import maps
from engine.cli.inputs import MAP_HELP
from engine.cli.options import add_outputs, given
from engine.cli.output import Result
from engine.cli.progress import counting
from engine.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from engine.hic.comparison import DomainChanges
    from engine.hic.contacts import Contacts
    from engine.report.page import Section

_KINDS = "gained", "lost", "stronger", "weaker"
_EXTRAS = "first_strength", "second_strength", "q_value"
_MOST_ROWS = 100


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("first", type=Path, help=f"a map of the first condition: {MAP_HELP}")
    add("second", type=Path, help="a map of the second")
    for side in "first", "second":
        more: dict[str, Any] = {"type": Path, "nargs": "+", "action": "extend", "default": []}
        add(f"--{side}-replicates", **more, metavar="MAP", help=f"more maps of the {side}")
    add(
        "--variation",
        type=float,
        metavar="RATIO",
        help="s.d. between replicates over that of counting alone (default: measured)",
    )
    maps.add_arguments(parser)
    kinds = ".csv, .tsv, .parquet, .bed of the changed ones, .bedgraph, or .png for a picture"
    add_outputs(parser, "every boundary's test", kinds)


def run(arguments: Namespace) -> Result:
    kind = maps.output_kind(arguments, (".bed", *maps.BEDGRAPH))

    from engine.hic.comparison import NoContactsError, compare_domains
    from engine.hic.coordinates import listing

    first = [arguments.first, *arguments.first_replicates]
    paths = [*first, arguments.second, *arguments.second_replicates]
    for side in first, paths[len(first) :]:
        if len({path.resolve() for path in side}) < len(side):
            raise InputError("a map is given as its own replicate, which would hide all variation")
    regions = _matched([maps.read_maps(path, arguments, kind) for path in paths])
    peaks = maps.read_peaks(arguments, [each[0] for each in regions])
    options = given(arguments, "fdr", "min_size", "variation")
    found, empty, progress = [], [], counting("comparing", "regions")
    for done, own in enumerate(regions, 1):
        try:
            found.append(compare_domains(own[: len(first)], own[len(first) :], **options))
        except NoContactsError:
            empty.append(str(own[0].chrom))
        progress(done, len(regions))
    if not found:
        raise InputError("there are no bins with contacts in every map")
    if empty:
        maps.note(f"no bins with contacts in every map in {listing(empty)}")
    names = maps.file_name(arguments.first), maps.file_name(arguments.second)
    each_facts = [_facts(each) for each in found]
    facts = {"regions": each_facts, "empty": empty}
    facts |= {"n_changed": sum(len(each.changed) for each in found)}

    def table() -> pd.DataFrame:
        return maps.joined(each.table() for each in found)

    def figure(at: int = 0, most_strips: int = 8) -> Figure:
        from engine.report.contact_maps import change_figure

        return change_figure(found[at], names, most_strips, peaks)

    def sections() -> Iterator[Section]:
        rows = [_row(each) for each in each_facts]
        text = f"In each map below, {names[0]} is above the diagonal and {names[1]} below it."
        regions, *drawn = maps.map_sections(rows, text, [e.first[0] for e in found], figure)
        yield from (regions, _changes_section(table()), *drawn)

    formats = maps.formats(kind, _writers(table), figure)
    title = f"Boundaries of {names[1]} against {names[0]}"
    return Result(title, _lines(each_facts, names), facts, table, sections, formats)


def _matched(files: list[list[Contacts]]) -> list[list[Contacts]]:
    """For each region, every file's map of it, however the files order and spell them."""
    from engine.hic.coordinates import listing, plain_name

    if all(len(each) == 1 for each in files):
        return [[each[0] for each in files]]
    keyed = [{(plain_name(m.chrom or ""), m.edges[0]): m for m in each} for each in files]
    shared = [key for key in keyed[0] if all(key in each for each in keyed)]
    if not shared:
        raise InputError("the maps have no chromosome in common")
    if alone := {str(m.chrom) for each in keyed for key, m in each.items() if key not in shared}:
        maps.note(f"not in every map, and so left out: {listing(sorted(alone))}")
    return [[each[key] for each in keyed] for key in shared]


def _changed(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["change"] != "unchanged"]


def _writers(table: Callable[[], pd.DataFrame]) -> maps.Writers:
    from engine.io.hic.browser import to_bed, to_bedgraph

    def bed() -> bytes:
        return to_bed(_changed(table()).rename(columns={"change": "name"}), _EXTRAS)

    def track() -> bytes:
        rows = table()
        return to_bedgraph(
            rows.assign(rise=rows["second_strength"] - rows["first_strength"]), "rise"
        )

    return {".bed": bed} | dict.fromkeys(maps.BEDGRAPH, track)


def _facts(changes: DomainChanges) -> dict[str, Any]:
    contacts = changes.first[0]
    facts = maps.place_facts(contacts) | {"n_boundaries": len(changes.boundaries)}
    facts |= {kind: contacts.edges[changes.boundaries[changes.kinds == kind]] for kind in _KINDS}
    return facts | {"variation": changes.variation}


def _lines(regions: list[dict[str, Any]], names: tuple[str, str]) -> list[str]:
    def line(name: str, own: list[dict[str, Any]]) -> str:
        counts = {kind: sum(len(facts[kind]) for facts in own) for kind in _KINDS}
        tested = sum(facts["n_boundaries"] for facts in own)
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
        return f"{name}: {sum(counts.values()):,} of {tested:,} boundaries changed ({kinds})"

    lines = [f"From {names[0]} to {names[1]}"]
    for facts in regions[: maps.MOST_LINES]:
        allowed = f"allowing for {facts['variation']:.1f} times the noise of counting"
        lines.append(f"{line(facts['chrom'] or 'Map', [facts])}, {allowed}")
    return lines + [line(f"All {len(regions):,} regions", regions)] * (len(regions) > 1)


def _row(facts: dict[str, Any]) -> dict[str, Any]:
    counts = {kind.capitalize(): len(facts[kind]) for kind in _KINDS}
    return maps.place_cells(facts) | {"Boundaries": facts["n_boundaries"], **counts}


def _changes_section(table: pd.DataFrame) -> Section:
    from engine.report.page import Section

    changed = _changed(table)
    text = "Strength is log₂ of the contacts beside a boundary over those across it."
    if len(changed) > _MOST_ROWS:
        text += f" These are the {_MOST_ROWS} clearest of {len(changed):,} changes; -o writes all."
    titles = {"chrom": "Chromosome", "position": "Position", "change": "Change"}
    titles |= {"first_strength": "First", "second_strength": "Second", "q_value": "q"}
    shown = changed.sort_values("p_value")[list(titles)].head(_MOST_ROWS).rename(columns=titles)
    if shown.empty:
        return Section("changes", "Changed boundaries", "No boundary changed significantly.")
    return Section("changes", "Changed boundaries", text, table=shown)
