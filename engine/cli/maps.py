"""What the commands on Hi-C maps share."""

from __future__ import annotations

import gzip
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from engine.cli.inputs import add_map_options, map_options
from engine.cli.progress import stage
from engine.errors import GraphWarning, InputError
from engine.io.destinations import same_file, table_format

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from engine.hic.contacts import Contacts
    from engine.report.page import Section

PICTURES = ".png", ".pdf", ".svg"
BEDGRAPH = ".bedgraph", ".bg", ".bdg"
MOST_LINES = 40
MOST_FIGURES = 25
_COARSE = 100_000  # Base pairs in a bin.
Writers = Mapping[str, Callable[[], bytes]]


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--region",
        action="append",
        help="chr19 or chr19:30Mb-32.5Mb; may be repeated (default: every chromosome)",
    )
    add("--fdr", type=float, metavar="RATE", help="false discovery rate (default: 0.05)")
    add("--min-size", metavar="LENGTH", help="smallest domain: 100kb or 4bins (default: 60kb)")
    add("--peaks", type=Path, metavar="FILE", help="a BED file of peaks to mark in the figures")
    add_map_options(parser)


def output_kind(arguments: Namespace, own: Sequence[str]) -> str:
    """The suffix that names -o's format, under any .gz. Refuses one that is not written."""
    path = PurePath(arguments.output.name.lower() if arguments.output else "")
    kind = PurePath(path.stem).suffix if path.suffix == ".gz" else path.suffix
    if kind in (".bw", ".bigwig"):
        raise InputError("bigWig is not written; convert a .bedgraph with bedGraphToBigWig")
    if kind not in own and path.suffix not in PICTURES:
        table_format(path.name, ", ".join([*own, ".csv", ".tsv", ".parquet", *PICTURES]))
    if arguments.peaks and kind not in PICTURES and not arguments.report:
        raise InputError("--peaks are drawn in figures; add --report, or -o with a .png")
    return kind


def read_maps(source: Path, arguments: Namespace, kind: str) -> list[Contacts]:
    from engine.hic.coordinates import spell_length
    from engine.hic.files import read_chromosomes, split_uri

    path = split_uri(source)[0]
    for written in filter(None, (arguments.output, arguments.report)):
        if same_file(written, path):
            raise InputError(f"that would overwrite {path}, which this command also uses")
    stage(f"reading {path.name}")
    maps = read_chromosomes(source, arguments.region, **map_options(arguments))
    if kind in PICTURES and len(maps) > 1:
        raise InputError("a picture shows one region; choose it with --region, or use --report")
    if (size := maps[0].resolution) and size > _COARSE:
        note(f"bins of {spell_length(size)} are too coarse to show TADs; use 50 kb or finer")
    if not maps[0].in_base_pairs:
        note("positions are bin numbers; give --region and --resolution for base pairs")
    elif not maps[0].chrom:
        note("the file does not name its chromosome; give --region")
    return maps


def read_peaks(arguments: Namespace, maps: Sequence[Contacts]) -> pd.DataFrame | None:
    if arguments.peaks is None:
        return None
    from engine.hic.scores import peak_bins
    from engine.io.hic.browser import read_bed

    if not (maps[0].in_base_pairs and maps[0].chrom):
        raise InputError("--peaks needs the map's position; give --region and --resolution")
    peaks = read_bed(arguments.peaks)
    if not any(len(peak_bins(peaks, each)) for each in maps):
        note(f"none of the peaks in {arguments.peaks.name} lies on the map")
    return peaks


def note(message: str) -> None:
    warnings.warn(message, GraphWarning, stacklevel=2)


def formats(kind: str, writers: Writers, figure: Callable[[], Figure]) -> Writers:
    """`writers` with the pictures and compression added. A name with no suffix gets BED."""

    def picture() -> bytes:
        from engine.report.plotting import render, styled

        with styled():
            return render(figure(), kind[1:])[0]

    every = {"": writers[".bed"], **writers} | dict.fromkeys(PICTURES, picture)
    if kind in writers:
        every[".gz"] = lambda: gzip.compress(writers[kind](), mtime=0)
    return every


def joined(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    import pandas as pd

    return pd.concat(tables, ignore_index=True)


def place_facts(contacts: Contacts) -> dict[str, Any]:
    place = {"chrom": contacts.chrom, "start": contacts.edges[0], "end": contacts.edges[-1]}
    return place | {"n_bins": contacts.n_bins}


def place_cells(facts: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "Chromosome": facts["chrom"],
        "Start": f"{facts['start']:,}",
        "End": f"{facts['end']:,}",
    }


def map_sections(
    rows: list[dict[str, Any]],
    text: str,
    maps: Sequence[Contacts],
    figure: Callable[[int, int], Figure],
) -> Iterator[Section]:
    """A table of regions, then `figure(index, most_strips)` for the longest."""
    import pandas as pd

    from engine.report.page import Section

    longest = sorted(range(len(maps)), key=lambda at: -maps[at].n_bins)[:MOST_FIGURES]
    if len(longest) < len(maps):
        text += f" The {len(longest)} longest regions are drawn."
    yield Section("regions", "Regions", text, table=pd.DataFrame(rows))
    for number, at in enumerate(sorted(longest), 1):
        drawn = figure(at, 8 if len(maps) == 1 else 3)
        yield Section(f"map-{number}", maps[at].chrom or "Map", figure=drawn)


def file_name(source: Path) -> str:
    from engine.hic.files import split_uri

    return split_uri(source)[0].name
