import gzip

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from engine import GraphWarning, InputError, read_contacts
from engine.hic import contacts as contacts_module
from engine.hic.contacts import as_contacts
from engine.hic.coordinates import parse_region
from engine.hic.files import read_chromosomes
from engine.hic.simulation import simulate_contacts
from engine.io.hic import containers
from tests.contact_maps import write_cool

MAP = simulate_contacts(12, size=4, reads=8).contacts.toarray().astype(float) + 9 * np.eye(12)
ROWS, COLUMNS = np.triu(MAP).nonzero()


@pytest.fixture
def folder(data_dir):
    return data_dir / "hic/containers"


@pytest.mark.parametrize(
    ("name", "region", "balance"),
    [
        ("yeast.10kb.cool", "chrIV:205000-1200001", "weight"),
        ("CN.mm9.10000kb.cool", "chr2", "weight"),
        ("CN.mm9.10000kb.cool", "chr2", False),
        ("hic2cool_0.7.0_multi_res.mcool::/resolutions/1000000", "chr3", "KR"),
    ],
)
def test_cool_files_match_cooler(folder, monkeypatch, name, region, balance):
    import cooler

    monkeypatch.setattr(contacts_module, "CHUNK", 997)
    theirs = cooler.Cooler(str(folder / name))
    ours = read_contacts(folder / name, region.removeprefix("chr"), balance=balance and None)
    expected, bins = theirs.matrix(balance=balance).fetch(region), theirs.bins().fetch(region)
    np.testing.assert_allclose(ours.to_numpy(), np.nan_to_num(expected), rtol=1e-12)
    assert ours.edges.tolist() == [*bins["start"], bins["end"].iloc[-1]]
    assert (ours.chrom, ours.balance) == (bins["chrom"].iloc[0], balance or None)
    for streamed, held in zip(ours.band(5), as_contacts(expected).band(5), strict=True):
        np.testing.assert_allclose(streamed, held, rtol=1e-12)


@pytest.mark.parametrize("balance", ["KR", "VC", "NONE"])
@pytest.mark.parametrize("region", ["2", "2:11000000-90000000"])
def test_hic_files_match_hictkpy(folder, monkeypatch, region, balance):
    import hictkpy

    monkeypatch.setattr(containers, "_HIC_PIXELS", 200)
    theirs = hictkpy.File(folder / "test.hic", 2_500_000)
    expected = theirs.fetch(region, normalization=balance, count_type="float").to_numpy()
    ours = read_contacts(folder / "test.hic", f"chr{region}", balance=balance.lower())
    np.testing.assert_allclose(ours.to_numpy(), np.nan_to_num(expected, posinf=0), rtol=1e-6)
    assert ours.edges[-1] == (243_199_373 if region == "2" else 90_000_000)


@pytest.fixture(scope="module")
def mcool(tmp_path_factory):
    path = tmp_path_factory.mktemp("maps") / "map.mcool"
    maps = {"chr1": MAP, "chr19": MAP[:8, :8]}
    write_cool(f"{path}::/resolutions/5000", maps, 5000, short_by=10)
    failed = np.r_[np.full(12, 2.0), np.full(8, np.nan)]
    write_cool(f"{path}::/resolutions/25000", maps, 25_000, mode="a", KR=failed, VC=4.0)
    return path


def test_weights_are_chosen_for_each_chromosome(mcool):
    first, second = read_chromosomes(mcool, resolution="25kb")
    assert (first.balance, second.balance) == ("KR", "VC")
    assert np.array_equal(first.to_numpy(), MAP / 4)
    assert np.array_equal(second.to_numpy(), MAP[:8, :8] / 16)
    with pytest.warns(GraphWarning, match="raw counts"):
        raw = read_contacts(mcool, 19, 5000)
    assert (raw.balance, raw.edges[-1]) == (None, 39_990)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "several resolutions; choose one of 5 kb, 25 kb"),
        ({"resolution": 1000}, "no resolution of 1 kb; it has 5 kb, 25 kb"),
        ({"resolution": "fine"}, "such as 25000 or 25kb"),
        ({"resolution": 25_000}, "several chromosomes; choose from chr1, chr19"),
        ({"resolution": 25_000, "region": "chrZ"}, "no chromosome 'chrZ'; it has chr1, chr19"),
        ({"resolution": 25_000, "region": "1:9Mb-10Mb"}, "chr1 has 300,000 bp"),
        ({"resolution": 25_000, "region": "1:9000-10"}, "must end after"),
        ({"resolution": 25_000, "region": "1", "balance": "ICE"}, "'ICE'; it has KR, VC"),
        ({"resolution": 5000, "region": "1", "balance": True}, "no balancing weights"),
    ],
)
def test_messages_list_what_the_file_has(mcool, options, message):
    with pytest.raises(InputError, match=message):
        read_contacts(mcool, **options)


def test_damaged_files_are_refused(mcool, tmp_path):
    cut = mcool.read_bytes()[:3000]
    for name, content in {"a.cool": cut, "b.cool": b"text", "c.hic": b"HIC\0rubbish"}.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            read_contacts(tmp_path / name)
    with pytest.raises(InputError, match="does not exist"):
        read_contacts(tmp_path / "none.cool")


@pytest.mark.parametrize(
    "text",
    ["chr19:30,000,000-32,500,000", "chr19:30Mb-32.5Mb", " chr19: 30-32.5M", "chr19:3e7..32500kb"],
)
def test_regions_as_people_write_them(text):
    assert parse_region(text) == ("chr19", 30_000_000, 32_500_000)


def lines(rows, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def triples(step=1, first=0, rows=ROWS, columns=COLUMNS):
    return list(zip(rows * step + first, columns * step + first, MAP[rows, columns], strict=True))


NAMES = [f"bin_{i}" for i in range(12)]
SPELLINGS = {
    "spaces": lines(MAP, " "),
    "trailing tabs and CRLF": lines(MAP).replace("\n", "\t\r\n"),
    "decimal commas": lines(MAP, ";").replace(".", ","),
    "title and empty rows": "Contacts of my sample\n\n" + lines(MAP, ",").replace("\n", "\n\n"),
    "NA": lines(np.where(MAP == 0, "NA", MAP)),
    "empty lower triangle": lines(np.where(np.tri(12, k=-1), "", MAP), ","),
    "pandas": pd.DataFrame(MAP).to_csv(),
    "pandas without index": pd.DataFrame(MAP).to_csv(index=False),
    "named": pd.DataFrame(MAP, NAMES, NAMES).to_csv(sep="\t"),
    "bins from 0": lines(triples()),
    "bins from 1": lines(triples(first=1), " "),
    "Juicer": lines(triples(25_000, 30_000_000)),
    "header": "bin1,bin2,count\n" + lines(triples(), ","),
    "count first": "Count,Bin1,Bin2\n" + lines([(c, a, b) for a, b, c in triples()], ","),
    "both triangles": lines(triples(1, 0, *MAP.nonzero())),
    "either order": lines((b, a, c) if a % 2 else (a, b, c) for a, b, c in triples()[::-1]),
}


@pytest.mark.filterwarnings("ignore::engine.errors.GraphWarning")
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_text_in_any_usual_spelling(tmp_path, spelling):
    (tmp_path / "map.txt").write_text(SPELLINGS[spelling], newline="")
    assert np.array_equal(read_contacts(tmp_path / "map.txt").to_numpy(), MAP)


@pytest.mark.parametrize("blank", ["", "nan", "NA"])
@pytest.mark.parametrize("labels", [None, NAMES, range(0, 1200, 100)], ids=range(3))
@pytest.mark.parametrize("empty_bins", [[], [0], [0, 1, 6]], ids=str)
def test_blank_diagonals_and_bins_shift_nothing(tmp_path, blank, labels, empty_bins):
    holed = np.where(np.eye(12), np.nan, MAP)
    holed[empty_bins] = holed[:, empty_bins] = np.nan
    named = labels is not None
    frame = pd.DataFrame(holed, labels, labels)
    frame.to_csv(tmp_path / "map.csv", na_rep=blank, header=named, index=named)
    assert np.array_equal(read_contacts(tmp_path / "map.csv").to_numpy(), np.nan_to_num(holed))


def test_numpy_and_compressed_files(tmp_path):
    np.save(tmp_path / "map.npy", MAP)
    sparse.save_npz(tmp_path / "map.npz", sparse.csr_array(MAP))
    (tmp_path / "map.txt.gz").write_bytes(gzip.compress(lines(MAP).encode()))
    for path in tmp_path.iterdir():
        assert np.array_equal(read_contacts(path), MAP)


TOPDOM = lines(("chr2", 100 * i + 500, 100 * i + 600, *row) for i, row in enumerate(MAP))


@pytest.mark.parametrize(
    ("text", "options", "edges"),
    [
        (lines(MAP), {"region": "chr2:1000-2200"}, range(1000, 2201, 100)),
        (lines(MAP), {"region": "chr2:0-1150", "resolution": 100}, [*range(0, 1101, 100), 1150]),
        (TOPDOM, {}, range(500, 1701, 100)),
        (lines(triples(5000, 10**6)), {}, range(10**6, 1_060_001, 5000)),
        (lines(triples(5000, 1)), {}, range(0, 60_001, 5000)),
        (
            lines(triples(5000)),
            {"region": "chr2:10kb-28kb"},
            [*range(10_000, 25_001, 5000), 28_000],
        ),
        (lines(triples(first=1)), {"resolution": 100, "first_bin": 1}, range(0, 1201, 100)),
        (lines(triples(first=1)), {}, range(1, 14)),
    ],
    ids=range(8),
)
def test_text_is_placed_on_the_genome(tmp_path, text, options, edges):
    (tmp_path / "map.txt").write_text(text)
    assert read_contacts(tmp_path / "map.txt", **options).edges.tolist() == list(edges)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (lines(MAP[:-1]), {}, "11 rows of 12 columns"),
        (lines(MAP) + "1\t2\n", {}, "line 13"),
        (lines(MAP).replace("9.0", "high", 1), {}, "'high'|columns"),
        (lines(MAP), {"region": "chr2:0-1000"}, "give the resolution"),
        (
            lines(MAP),
            {"region": "chr2:0-1000", "resolution": 100},
            "12 bins, but the region has 10",
        ),
        (lines(np.where(np.tri(12), "", MAP + 1), ","), {}, "rows are blank"),
        (lines(MAP), {"balance": "KR"}, "no balancing weights"),
        (TOPDOM, {"region": "chr3"}, "no chromosome 'chr3'; it has chr2"),
        (lines(triples(first=1)), {"resolution": 5000}, "set first_bin"),
        (lines(triples(5000)), {"resolution": 25_000}, "resolution is 5 kb"),
        (lines(triples(25_000)), {"resolution": 5000}, "resolution is 25 kb"),
        (lines(triples(5000)), {"region": "chr2:1Mb-2Mb"}, "covers 0 to 60,000"),
        (lines([*triples(), (1, 0, 777)]), {}, f"line {len(ROWS) + 1}: .* different values"),
        (lines([*triples(), (0.5, 1, 7)]), {}, "'0.5' is not a whole number"),
        (lines([*triples(), (1, 10**12, 7)]), {}, "limit is 5,000,000"),
    ],
    ids=range(15),
)
def test_unclear_text_is_refused(tmp_path, text, options, message):
    (tmp_path / "map.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_contacts(tmp_path / "map.txt", **options)


STARTS = 8_000_000 + 50_000 * np.arange(12)
EDGES = [*STARTS, 8_600_000]


def by_name(names, **options):
    return pd.DataFrame(MAP, names, names).to_csv(sep="\t", **options)


def bedgraph2(chrom="chr7", *extra):
    pixels = zip(STARTS[ROWS], STARTS[COLUMNS], MAP[ROWS, COLUMNS], strict=True)
    return lines((chrom, a, a + 50_000, chrom, b, b + 50_000, c, *extra) for a, b, c in pixels)


HOMER = [f"chr7-{start}" for start in STARTS]
PLACED = {
    "HOMER": lines([("HiCMatrix", "Regions", *HOMER), *zip(HOMER, HOMER, *MAP.T, strict=True)]),
    "Dekker": by_name(
        [f"b{s}|hg19|chr7:{s + 1}-{s + 50_000}" for s in STARTS], index_label="12x12"
    ),
    "ranges": by_name([f"chr7:{s}-{s + 50_000}" for s in STARTS]),
    "R": by_name(["8e+06", *map(str, STARTS[1:])], index_label=False),
    "starts on top": by_name(STARTS, index=False),
    "one-based": lines(("chr7", s + 1, s + 50_000, *r) for s, r in zip(STARTS, MAP, strict=True)),
    "bedGraph2": bedgraph2(),
    "bedGraph2, numbered": "chrom1\tstart1\tend1\tchrom2\tstart2\tend2\tcount\n" + bedgraph2(7),
}


@pytest.mark.parametrize("form", PLACED)
def test_coordinates_in_the_file_are_kept(tmp_path, form):
    (path := tmp_path / "map.txt").write_text(PLACED[form])
    whole = read_contacts(path)
    assert (whole.edges.tolist(), whole.resolution) == (EDGES, 50_000)
    assert np.array_equal(whole.to_numpy(), MAP)
    part = read_contacts(path, "chr7:8.1Mb-8.3Mb")
    assert np.array_equal(part.to_numpy(), MAP[2:6, 2:6])
    assert np.array_equal(part.reopen((part.chrom, 0, 10**9)).to_numpy(), MAP)


def test_bedgraph2_with_balanced_counts(tmp_path):
    (path := tmp_path / "map.bg2").write_text(bedgraph2("chr7", 0.5))
    assert np.array_equal(read_contacts(path).to_numpy(), (MAP > 0) / 2)
    assert np.array_equal(read_contacts(path, balance=False).to_numpy(), MAP)


def test_hic_pro_is_cut_into_its_chromosomes(tmp_path):
    for kind in "raw", "iced":
        (tmp_path / kind / "100").mkdir(parents=True)
    (path := tmp_path / "iced/100/s_100_iced.matrix").write_text(lines(triples(first=1)))
    with pytest.raises(InputError, match=r"_abs\.bed"):
        read_chromosomes(path)
    bins = [(f"chr{1 + i // 7}", i % 7 * 100, i % 7 * 100 + 100, i + 1) for i in range(12)]
    (table := tmp_path / "raw/100/s_100_abs.bed").write_text(lines(bins))
    first, second = read_chromosomes(path)
    assert np.array_equal(first.to_numpy(), MAP[:7, :7])
    assert np.array_equal(second.to_numpy(), MAP[7:, 7:])
    assert (second.chrom, second.edges[0], second.edges[-1]) == ("chr2", 0, 500)
    (other := tmp_path / "from_zero.txt").write_text(lines(triples()))
    with pytest.raises(InputError, match=r"line 1: .* from 1 to 12"):
        read_chromosomes(other, bins=table)
    assert np.array_equal(read_contacts(other, 2, first_bin=0, bins=table).to_numpy(), MAP[7:, 7:])


@pytest.mark.parametrize("content", [lines(triples()), lines(MAP)], ids=["pixels", "dense"])
def test_bins_numbered_within_a_region(tmp_path, content):
    (tmp_path / "m.txt").write_text(content)
    (tmp_path / "m_regions.bed").write_text(lines(("chr7", s, s + 50_000) for s in STARTS))
    found = read_contacts(tmp_path / "m.txt")
    assert (found.chrom, found.edges.tolist()) == ("chr7", EDGES)
    assert np.array_equal(found.to_numpy(), MAP)


def cool_at(path, starts, matrix=MAP, **columns):
    import cooler

    bins = pd.DataFrame({"chrom": "chr7", "start": starts, "end": starts + 50_000, **columns})
    pixels = {"bin1_id": ROWS, "bin2_id": COLUMNS, "count": matrix[ROWS, COLUMNS]}
    cooler.create_cooler(str(path), bins, pd.DataFrame(pixels), dtypes={"count": float})
    return path


@pytest.mark.parametrize("power", [1, -1])
def test_weights_are_applied_the_way_that_evens_the_rows(tmp_path, power):
    bias = np.random.default_rng(0).lognormal(size=12)
    path = cool_at(tmp_path / "m.cool", STARTS, MAP * np.outer(bias, bias), KR=bias**power)
    np.testing.assert_allclose(read_contacts(path).to_numpy(), MAP)


def test_a_cool_file_of_one_region(tmp_path):
    path = cool_at(tmp_path / "m.cool", STARTS, weight=1.0)
    assert read_contacts(path).edges.tolist() == EDGES
    with pytest.raises(InputError, match="cover 8,000,000 to 8,600,000"):
        read_contacts(path, "chr7:1Mb-2Mb")


def test_a_gap_between_bins_is_left_empty(tmp_path):
    starts = STARTS + 5_000_000 * (np.arange(12) >= 8)
    found = read_contacts(cool_at(tmp_path / "m.cool", starts, weight=1.0))
    assert (np.diff(found.edges) == 50_000).all()
    stored = np.searchsorted(found.edges, starts)
    assert np.array_equal(found.to_numpy()[np.ix_(stored, stored)], MAP)
    assert (found.to_numpy().sum(), found.weights.sum()) == (MAP.sum(), 12)


def test_hicexplorer(tmp_path):
    import h5py
    import hdf5plugin

    upper = sparse.csr_array(np.triu(MAP))
    arrays = {f"matrix/{name}": getattr(upper, name) for name in ("data", "indices", "indptr")}
    arrays |= {"intervals/start_list": STARTS, "intervals/end_list": STARTS + 50_000}
    arrays |= {"intervals/chr_list": [b"2L"] * 9 + [b"X"] * 3, "correction_factors": MAP[0]}
    with h5py.File(path := tmp_path / "m.h5", "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=np.array(array), **hdf5plugin.Blosc())
    assert np.array_equal(read_contacts(path, "chr2L").to_numpy(), MAP[:9, :9])
    assert read_contacts(path, "X").edges.tolist() == EDGES[9:]
