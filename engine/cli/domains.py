"""graphsweep domains"""

from __future__ import annotations

import functools
import gzip
import warnings
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.cli.options import add_device, add_outputs
from engine.cli.output import Result
from engine.cli.progress import stage
from engine.errors import GraphWarning, InputError

if TYPE_CHECKING:
    import pandas as pd

    from engine.hic.domains import Domains
    from engine.report.page import Section

_COARSE = 100_000  # Base pairs in a bin.
_MOST_LINES = 40
_MOST_FIGURES = 25
_PICTURES = ".png", ".pdf", ".svg"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("map", type=Path, help=".cool, .mcool, .hic, .npy, dense or 3-column text")
    add = parser.add_argument_group("input").add_argument
    add(
        "--region",
        action="append",
        help="chr19 or chr19:30Mb-32.5Mb; may be repeated (default: every chromosome)",
    )
    add("--resolution", metavar="BP", help="bin size, such as 25000 or 25kb")
    add("--balance", metavar="NAME", help="weights to apply, or none (default: the file's own)")
    add("--first-bin", type=int, metavar="N", help="0 or 1, for three columns of bin numbers")
    add("--encoding", help="of a text file (default: UTF-8)")
    add = parser.add_argument_group("domains").add_argument
    add("--depth", type=int, default=1, help="1, or 2 for nested domains (default: 1)")
    add("-k", "--k", type=int, help="number of (outer) domains in each region (default: free)")
    add(
        "--window",
        metavar="LENGTH",
        help="longest domain and reach of its local volume: 2Mb, 200bins or whole (default: whole "
        "up to 400 bins, else 200 bins or 4 Mb, whichever is more)",
    )
    add(
        "--decay",
        action=BooleanOptionalAction,
        help="subtract what distance and coverage predict (default: when there is a window)",
    )
    add_device(parser)
    add_outputs(parser, "the domains", ".bed, .bedpe, .csv, .tsv, .parquet, or .png for a picture")


def run(arguments: Namespace) -> Result:
    import pandas as pd

    from engine.hic.coordinates import listing, spell_length
    from engine.hic.domains import call_chromosomes
    from engine.hic.files import read_chromosomes, split_uri

    path = split_uri(arguments.map)[0]
    for written in filter(None, (arguments.output, arguments.report)):
        if written.exists() and path.exists() and written.samefile(path):
            raise InputError(f"that would overwrite {path}, which this command also uses")
    stage(f"reading {path.name}")
    reading = arguments.region, arguments.resolution, arguments.balance, arguments.first_bin
    maps = read_chromosomes(arguments.map, *reading, arguments.encoding)
    name = arguments.output.name.lower() if arguments.output else ""
    if name.endswith(_PICTURES) and len(maps) > 1:
        raise InputError("a picture shows one region; choose it with --region, or use --report")
    stage("calling domains")
    options = arguments.depth, arguments.k, arguments.window, arguments.decay, arguments.device
    calls = call_chromosomes(maps, *options)
    if not (found := [each for each in calls if each is not None]):
        raise InputError(f"{path} has no contacts between different bins there")
    empty = [str(own.chrom) for own, call in zip(maps, calls, strict=True) if call is None]
    if empty:
        _note(f"no contacts between different bins in {listing(empty)}")
    if (size := maps[0].resolution) and size > _COARSE:
        _note(f"bins of {spell_length(size)} are too coarse to show TADs; use 50 kb or finer")
    if not maps[0].in_base_pairs:
        _note("positions are bin numbers; give --region and --resolution for base pairs")
    elif not maps[0].chrom:
        _note("the file does not name its chromosome; give --region")

    @functools.cache
    def table() -> pd.DataFrame:
        return pd.concat([each.table() for each in found], ignore_index=True)

    regions = [_facts(each) for each in found]
    facts = {"resolution": size, "depth": arguments.depth, "regions": regions, "empty": empty}
    facts["n_domains"] = sum(region["n_domains"][0] for region in regions)
    title = f"Domains of {path.name}"
    formats = _formats(name, table, found[0])
    sections = functools.partial(_sections, found, regions)
    return Result(title, _lines(found, regions), facts, table, sections, formats)


def _note(message: str) -> None:
    warnings.warn(message, GraphWarning, stacklevel=2)


def _facts(domains: Domains) -> dict[str, Any]:
    import numpy as np

    from engine.hic.tables import domain_spans

    contacts = domains.contacts
    starts, stops = domain_spans(domains.levels[0], domains.mappable)
    return {
        "chrom": contacts.chrom,
        "start": contacts.edges[0],
        "end": contacts.edges[-1],
        "n_bins": contacts.n_bins,
        "balance": contacts.balance,
        "window": domains.window,
        "decay": domains.decay,
        "n_domains": (domains.levels[:, -1] + 1).tolist(),
        "median_size": np.median(contacts.edges[stops] - contacts.edges[starts]),
        "entropy": domains.entropy,
        "boundaries": contacts.edges[domains.boundaries],
        "margins": domains.margins,
    }


def _mode(domains: Domains) -> str:
    from engine.hic.coordinates import spell_length

    mode = f"window of {domains.window:,} bins" if domains.window else "whole map"
    if domains.window and (size := domains.contacts.resolution):
        mode += f" ({spell_length(domains.window * size)})"
    return mode + (", distance decay subtracted" if domains.decay else "")


def _lines(found: list[Domains], regions: list[dict[str, Any]]) -> list[str]:
    from engine.hic.coordinates import spell_length

    lines = []
    for domains, facts in zip(found[:_MOST_LINES], regions, strict=False):
        median, counts = facts["median_size"], facts["n_domains"]
        size = spell_length(median) if domains.contacts.in_base_pairs else f"{median:g} bins"
        inner = f" holding {counts[1]:,} inner ones" if len(counts) > 1 else ""
        weights = f", balanced by {facts['balance']!r}" if facts["balance"] else ""
        lines.append(
            f"{facts['chrom'] or 'Map'}: {counts[0]:,} domain{'s' * (counts[0] != 1)}{inner}, "
            f"median {size}, H{len(counts) + 1} = {domains.entropy:.6f} bits; "
            f"{_mode(domains)}{weights}"
        )
    if len(found) > 1:
        total = sum(facts["n_domains"][0] for facts in regions)
        lines.append(f"{total:,} domains in {len(found):,} regions")
    return lines


def _formats(
    name: str, table: Callable[[], pd.DataFrame], first: Domains
) -> dict[str, Callable[[], bytes]]:
    from engine.hic.tables import to_bed, to_bedpe

    def picture() -> bytes:
        from engine.report.contact_maps import domain_figure
        from engine.report.plotting import render, styled

        with styled():
            return render(domain_figure(first), name[-3:])[0]

    formats = {"": lambda: to_bed(table()), ".bedpe": lambda: to_bedpe(table())}
    formats |= {".bed": formats[""]} | dict.fromkeys(_PICTURES, picture)
    if name.endswith((".bed.gz", ".bedpe.gz")):
        formats[".gz"] = lambda: gzip.compress(formats[Path(name).suffixes[-2]](), mtime=0)
    return formats


def _sections(found: list[Domains], regions: list[dict[str, Any]]) -> Iterator[Section]:
    import pandas as pd

    from engine.report.contact_maps import domain_figure
    from engine.report.page import Section

    rows = [
        {
            "Chromosome": facts["chrom"],
            "Start": f"{facts['start']:,}",
            "End": f"{facts['end']:,}",
            "Domains": " + ".join(map(str, facts["n_domains"])),
            "Median size": f"{facts['median_size']:,.0f}",
            "Entropy (bits)": f"{facts['entropy']:.6f}",
            "Mode": _mode(domains),
        }
        for domains, facts in zip(found, regions, strict=True)
    ]
    longest = sorted(found, key=lambda each: -each.contacts.n_bins)[:_MOST_FIGURES]
    text = "Each triangle in the maps below is a domain. Grey bins are unmappable."
    if len(longest) < len(found):
        text += f" The {len(longest)} longest regions are drawn."
    yield Section("regions", "Regions", text, table=pd.DataFrame(rows))
    for number, domains in enumerate(each for each in found if each in longest):
        figure = domain_figure(domains, 8 if len(found) == 1 else 3)
        yield Section(f"map-{number + 1}", domains.contacts.chrom or "Map", figure=figure)
