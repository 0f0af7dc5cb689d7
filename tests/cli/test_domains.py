import gzip
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from engine import call_domains
from engine.cli.main import main
from engine.hic.contacts import as_contacts
from engine.hic.resampling import Reads
from engine.hic.simulation import block_map, simulate_contacts
from tests.contact_maps import write_cool

BLOCKS = block_map([6, 8, 7, 6], 100, 3)[0]


@pytest.fixture(scope="module")
def cool(tmp_path_factory):
    path = tmp_path_factory.mktemp("maps") / "map.cool"
    weights = np.ones(56)
    weights[[0, 10, 26]] = np.nan
    maps = {"chr1": BLOCKS, "chrM": np.eye(2), "chr2": BLOCKS[::-1, ::-1]}
    write_cool(path, maps, 10_000, short_by=123, weight=weights)
    return path


@pytest.fixture
def domains(capsys):
    def run(*words, status=0):
        assert main(["domains", *map(str, words)]) == status
        return capsys.readouterr()

    return run


def test_bed_is_zero_based_half_open_and_stops_at_the_chromosomes_end(domains, cool):
    printed = domains(cool, "--window", "whole", "-o", "-")
    rows = [line.split("\t") for line in printed.out.splitlines()]
    assert [(row[0], int(row[1]), int(row[2])) for row in rows] == [
        (chrom, start, end)
        for chrom, cuts in {
            "chr1": [60_000, 140_000, 210_000],
            "chr2": [60_000, 130_000, 210_000],
        }.items()
        for start, end in zip([0, *cuts], [*cuts, 269_877], strict=True)
    ]
    margins = call_domains(BLOCKS[::-1, ::-1], window="whole").margins
    assert [float(row[7]) for row in rows[4:7]] == pytest.approx(margins, rel=1e-5)
    assert [row[6] for row in rows[4:]] == [".", *(row[7] for row in rows[4:7])]
    assert "no contacts between different bins in chrM" in printed.err


def test_every_output_holds_the_same_domains(domains, cool, tmp_path):
    options = cool, "--region", "2", "--depth", 2, "-o"
    for name in ("a.bed", "a.bedpe", "a.bed.gz", "a.csv"):
        domains(*options, tmp_path / name)
    table = pd.read_csv(tmp_path / "a.csv")
    bed, pairs = (pd.read_csv(tmp_path / n, sep="\t", header=None) for n in ("a.bed", "a.bedpe"))
    for columns in (bed[[0, 1, 2]], pairs[[0, 1, 2]], pairs[[3, 4, 5]]):
        assert np.array_equal(columns, table[["chrom", "start", "end"]])
    assert (
        gzip.decompress((tmp_path / "a.bed.gz").read_bytes()) == (tmp_path / "a.bed").read_bytes()
    )
    outer = table[table["level"] == 1].set_index("name")
    for inner in table[table["level"] == 2].itertuples():
        parent = outer.loc[inner.name.rpartition(".")[0]]
        assert parent["start"] <= inner.start < inner.end <= parent["end"]


def test_json_picture_and_page(domains, cool, tmp_path):
    files = "-o", tmp_path / "map.png", "--report", tmp_path / "map.html"
    printed = domains(cool, "--region", "chr2", "--window", "120kb", "-k", 4, "--json", *files)
    (region,) = json.loads(printed.out)["regions"]
    assert (region["window"], region["boundaries"]) == (12, [60_000, 130_000, 210_000])
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    assert "window of 12 bins (120 kb)" in (tmp_path / "map.html").read_text()


def test_text_map_with_coordinates(domains, data_dir):
    path = data_dir / "hic/supertad/example_sub_GM12878_chr19_KR25kb_matrix.txt"
    assert "H2 = 5.297573" in domains(path, "--window", "whole").out
    printed = domains(path, "--region", "chr19:30-32.5Mb", "--no-decay", "-o", "-")
    assert printed.out.startswith("chr19\t30000000\t30225000\t")


def test_refusals_write_nothing(domains, cool, tmp_path):
    bed = tmp_path / "old.bed"
    bed.write_text("kept")
    assert "two bins" in domains(cool, "--window", "10kb", "-o", bed, status=1).err
    assert "chrM: k must be" in domains(cool, "-k", 3, "-o", bed, status=1).err
    assert "--region" in domains(cool, "-o", tmp_path / "all.png", status=1).err
    cool.with_suffix(".bed").symlink_to(cool)
    assert "overwrite" in domains(f"{cool}::/", "-o", cool.with_suffix(".bed"), status=1).err
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(bed, "kept")]


def test_a_long_chromosome_needs_memory_only_for_its_band():
    contacts = simulate_contacts(25_000, reach=30).contacts
    tracemalloc.start()
    found = call_domains(contacts)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found.boundaries) > 1000
    assert peak < 150e6


@pytest.fixture(scope="module")
def conditions(tmp_path_factory):
    """Two files of one chromosome, the second with a new boundary at bin `new`."""
    folder, truth = tmp_path_factory.mktemp("pair"), simulate_contacts(700, reads=300, reach=60)
    new = int(truth.boundaries[np.diff(truth.boundaries).argmax()] + 15)
    random = np.random.default_rng(0)
    halves = Reads.of(as_contacts(truth.contacts), 60).halves(random)
    for name, reads in zip("ab", (halves[0], halves[1].insulated([new], 0.3, random)), strict=True):
        maps = {"chr1": reads.contacts().to_numpy(), "chrM": np.eye(2)}
        write_cool(folder / f"{name}.cool", maps, 25_000, weight=np.ones(702))
    return folder / "a.cool", folder / "b.cool", truth.boundaries, new


def test_boundary_rows_scores_and_the_track(domains, conditions, tmp_path):
    path, _, truth, _ = conditions
    for name in "b.tsv", "b.bed":
        domains(path, "--boundaries", "--fdr", 0.001, "-o", tmp_path / name)
    for name in "d.bed", "s.bedGraph.gz":
        domains(path, "--fdr", 0.001, "-o", tmp_path / name)
    table = pd.read_csv(tmp_path / "b.tsv", sep="\t")
    bed, spans, track = (
        pd.read_csv(tmp_path / name, sep="\t", header=None)
        for name in ("b.bed", "d.bed", "s.bedGraph.gz")
    )
    assert table["position"].tolist() == (truth * 25_000).tolist() == spans[1][1:].tolist()
    assert np.array_equal(bed[[1, 2, 4]], table[["start", "end", "score"]])
    # Domains are 2 to 3 times as dense as what lies between them.
    assert table["score"].between(450, 750).all()
    assert spans[4][1:-1].tolist() == np.minimum(bed[4][:-1].to_numpy(), bed[4][1:]).tolist()
    assert track.shape == (697, 4)  # A cut needs two bins on each side.
    assert np.array_equal(track[1][1:], track[2][:-1])
    assert track[3][truth - 2].min() > 0.5 > track[3].median()


@pytest.mark.parametrize("name", ["x.bw", "x.bigWig", "x.bb", "x.cool", "x.png.gz", "x.gff"])
def test_a_format_that_is_not_written_is_refused(domains, cool, tmp_path, name):
    assert "written" in domains(cool, "-o", tmp_path / name, status=1).err
    assert not list(tmp_path.iterdir())


def test_peaks_are_read_for_figures(domains, cool, tmp_path):
    peaks, options = tmp_path / "p.bed", (cool, "--region", "chr1", "-o", tmp_path / "a.svg")
    peaks.write_text('track name="my peaks"\n# note\n7\t100\t200\tx\t0\t+\n')
    assert "none of the peaks" in domains(*options, "--peaks", peaks).err
    assert "--report" in domains(cool, "--peaks", peaks, status=1).err
    peaks.write_text("chr1\tleft\tright\n")
    assert "not a BED file" in domains(*options, "--peaks", peaks, status=1).err


def test_compare_domains_command(conditions, tmp_path, capsys):
    first, second, _, new = conditions
    words = ["compare-domains", str(first), str(second), "-o", str(tmp_path / "c.bed")]
    assert main([*words, "--json", "--report", str(tmp_path / "c.html")]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["regions"][0]["gained"], facts["empty"]) == ([new * 25_000], ["chrM"])
    row = (tmp_path / "c.bed").read_text().split()
    assert row[:4] == ["chr1", str(new * 25_000 - 12_500), str(new * 25_000 + 12_500), "gained"]
    assert "Changed boundaries" in (tmp_path / "c.html").read_text()
    assert main([*words, "--first-replicates", str(first)]) == 1
    assert "its own replicate" in capsys.readouterr().err


def test_the_commands_import_no_torch(conditions):
    first, second = map(str, conditions[:2])
    runs = [["domains", first, "--depth", "2", "--no-decay"], ["compare-domains", first, second]]
    code = f"import sys; from engine.cli.main import main; assert not any(map(main, {runs}))"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)
