import numpy as np
import pytest

from engine import GraphWarning, InputError, compare_domains, read_contacts
from engine.hic.contacts import as_contacts
from engine.hic.resampling import Reads
from engine.hic.simulation import block_map, simulate_contacts
from tests.contact_maps import write_cool

TRUTH = simulate_contacts(1500, size=16, spread=0.2, reads=800, bias=0.2, reach=40)
READS = Reads.of(as_contacts(TRUTH.contacts), 40)


def compare(first, second, **options):
    return compare_domains(*([each.contacts() for each in s] for s in (first, second)), **options)


def varied(reads, random):
    logs = random.normal(-0.4, 0.15, len(TRUTH.boundaries)).clip(max=0)
    return reads.insulated(TRUTH.boundaries, np.exp(logs), random)


def test_depth_decay_and_coverage_are_no_change():
    random, alarms = np.random.default_rng(0), 0
    for _ in range(5):
        a, b = READS.halves(random)
        seen = random.uniform(0.4, 1, 1540)
        patchy = seen[:1500, None] * seen[np.arange(1500)[:, None] + np.arange(40)]
        for other in b, b.thinned(0.03, random), b.steeper(0.6, random), b.thinned(patchy, random):
            alarms += len(compare([a], [other]).changed) > 0
    assert alarms <= 2


@pytest.mark.filterwarnings("ignore:the maps differ at most boundaries")
@pytest.mark.parametrize("replicates", [1, 2])
def test_variation_beyond_counting_is_no_change(replicates):
    random, alarms = np.random.default_rng(1), 0
    for _ in range(10):
        halves = READS.halves(random)
        sides = [
            [varied(part, random) for part in each.halves(random)[:replicates]] for each in halves
        ]
        found = compare(*sides)
        alarms += len(found.changed) > 0
    assert alarms <= 2
    assert found.variation > 1.5
    assert len(compare(*sides, variation=1).changed) > 5


def test_each_kind_of_change_is_named():
    random, cuts = np.random.default_rng(2), TRUTH.boundaries
    kinds = {cuts[5] + 8: "lost", cuts[20]: "weaker", cuts[40] + 8: "gained", cuts[60]: "stronger"}
    a, b = READS.halves(random)
    places = np.array(list(kinds))
    a, b = a.insulated(places[:2], 0.4, random), b.insulated(places[2:], 0.4, random)
    found = compare([a], [b], fdr=0.01)
    assert found.changed.tolist() == list(kinds)
    table = found.table().query("change != 'unchanged'")
    assert table["change"].tolist() == list(kinds.values())
    rises = table["second_strength"] - table["first_strength"]
    assert rises.to_numpy() == pytest.approx(np.log2(0.4) * np.array([1, 1, -1, -1]), abs=0.35)
    assert compare([b], [a], fdr=0.01).z == pytest.approx(-found.z)


def test_a_boundary_that_only_the_shallow_sample_has_is_found():
    random, new = np.random.default_rng(3), TRUTH.boundaries[30:31] + 8
    a, b = READS.halves(random)
    found = compare([a], [b.thinned(0.05, random).insulated(new, 0.15, random)], fdr=0.01)
    assert found.changed.tolist() == new.tolist()


def test_replicates_show_a_change_at_every_boundary():
    random = np.random.default_rng(4)
    a, b = (half.halves(random) for half in READS.halves(random))
    found = compare(a, [each.insulated(TRUTH.boundaries, 0.6, random) for each in b])
    assert (found.kinds == "stronger").mean() > 0.9


def test_a_region_is_tested_with_its_chromosome(tmp_path):
    paths = tmp_path / "a.cool", tmp_path / "b.cool"
    for path, half in zip(paths, READS.halves(np.random.default_rng(5)), strict=True):
        write_cool(path, {"chr1": half.contacts().to_numpy()}, 25_000, weight=np.ones(1500))
    whole = compare_domains(*paths).table().query("10e6 < position < 12e6")
    part = compare_domains(*(read_contacts(path, "chr1:10Mb-12Mb") for path in paths)).table()
    assert len(part)
    assert part.equals(whole.reset_index(drop=True))


def test_a_small_map_says_what_it_could_not_measure():
    first, second = (block_map(sizes, 100, 30)[0] for sizes in ([10, 10, 10], [10, 20]))
    with pytest.warns(GraphWarning, match="too few boundaries"):
        found = compare_domains(first.tolist(), second)
    assert found.changed.tolist() == [20]
    assert found.kinds.tolist() == ["unchanged", "lost"]


def test_maps_without_boundaries():
    assert compare_domains(np.ones((30, 30)), np.ones((2, 30, 30))).table().empty


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        (np.ones((5, 5)), {}, "same bins"),
        ([], {}, "second has no maps"),
        (np.eye(6), {}, "no bins with contacts"),
        (np.ones((6, 6)), {"fdr": 0}, "between 0 and 1"),
        (np.ones((6, 6)), {"variation": 0.5}, "at least 1"),
    ],
)
def test_refusals_name_the_cause(second, options, message):
    with pytest.raises(InputError, match=message):
        compare_domains(np.ones((6, 6)), second, **options)
