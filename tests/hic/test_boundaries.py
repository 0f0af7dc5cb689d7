import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from engine import call_domains, read_contacts, tree_entropy
from engine.hic.boundaries import candidates, find_boundaries, flank_ends
from engine.hic.contacts import as_contacts
from engine.hic.null import fit_null, q_values
from engine.hic.scores import boundary_agreement, label_boundaries
from engine.hic.settings import Lengths
from engine.hic.simulation import block_map, simulate_contacts
from engine.hic.spans import domain_spans
from engine.report.contact_maps import domain_figure
from tests.contact_maps import random_map, subsets, write_cool


@pytest.mark.parametrize("seed", range(8))
def test_the_chosen_boundaries_are_the_best_set_by_brute_force(seed):
    truth = simulate_contacts(45, size=5, leak=0.7, reads=100, seed=seed)
    lengths = Lengths(flank=8, reach=20, min_size=2 + seed % 3, wide_gap=20)
    found = find_boundaries(as_contacts(truth.contacts).band(20)[0], lengths, 0.2)

    def gain(cuts):
        cuts = np.array(cuts, int)
        starts, stops = flank_ends(cuts, found.flank)
        z = found.null.insulation(starts, cuts, stops).z
        allowed = (z > found.threshold).all() and (np.diff(cuts) >= lengths.min_size).all()
        return np.log(z / found.threshold).sum() if allowed else -np.inf

    places = candidates(found.null, lengths._replace(flank=found.flank))[0]
    assert len(found.cuts) >= 2
    assert gain(found.cuts) == pytest.approx(max(map(gain, subsets(places))))


def test_q_values_are_scipys():
    p_values = np.random.default_rng(0).random(30) ** 6
    wanted = stats.false_discovery_control(np.r_[p_values, np.ones(70)])[:30]
    assert q_values(p_values, 100) == pytest.approx(wanted)


@pytest.mark.parametrize(("overdispersion", "scale"), [(0, 1), (0.1, 1), (0.1, 1e-4)])
def test_the_dispersion_is_measured(overdispersion, scale):
    truth = simulate_contacts(4000, reads=100, overdispersion=overdispersion, bias=0.2, reach=40)
    noise = fit_null(as_contacts(truth.contacts).band(40)[0] * scale).noise
    assert noise.phi / scale == pytest.approx(1, abs=0.3)
    assert noise.alpha == pytest.approx(overdispersion, abs=0.03)


@pytest.mark.parametrize(
    "model", [{}, {"reads": 2}, {"overdispersion": 0.3}, {"bias": 0.5, "unmappable": 0.1}]
)
def test_maps_without_domains_rarely_get_a_boundary(model):
    maps = (simulate_contacts(300, enrichment=1, reach=25, seed=s, **model) for s in range(25))
    assert sum(len(call_domains(each.contacts).boundaries) > 0 for each in maps) <= 3


@pytest.mark.parametrize("model", [{"reads": 2000}, {"reads": 3}, {"enrichment": 1.4}, {"size": 6}])
def test_planted_boundaries_are_found_within_the_rate(model):
    truth = simulate_contacts(3000, reach=40, **model)
    found = call_domains(truth.contacts)
    precision, recall, _ = boundary_agreement(found.boundaries, truth.boundaries)
    assert precision >= 0.95
    assert recall >= 0.9


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.integers(2, 90), st.floats(0.001, 0.9), st.integers(2, 12))
def test_the_options_bind_on_any_map(seed, n, fdr, min_size):
    matrix = random_map(seed, n) * (1 + 9 * (np.arange(n)[:, None] // 9 == np.arange(n) // 9))
    keep = np.r_[True, True, np.random.default_rng(seed).random(n - 2) > 0.15]
    matrix *= keep * keep[:, None]
    found = call_domains(matrix, depth=3, fdr=fdr, min_size=min_size)
    assert (found.q_values <= fdr * (1 + 1e-9)).all()
    assert (found.margins > 0).all()
    assert np.array_equal(label_boundaries(found.levels[-1]), found.boundaries)
    assert not len(found.boundaries) or np.bincount(found.levels[-1], keep).min() >= min_size
    assert found.entropy == pytest.approx(tree_entropy(matrix, found.levels))
    assert found.table()["name"].is_unique


@pytest.mark.parametrize("between", [0, 0.03, 0.5])
def test_blocks_without_noise(between):
    matrix = block_map([5, 5, 40, 10, 10], 1, between)[0]
    assert call_domains(matrix).boundaries.tolist() == [5, 10, 50, 60]


def test_one_wild_pixel_does_not_blunt_the_rest():
    truth = simulate_contacts(1000, reach=40)
    matrix = truth.contacts.toarray()
    matrix[500, 504] = matrix[504, 500] = 1e5
    assert boundary_agreement(call_domains(matrix).boundaries, truth.boundaries).f1 > 0.95


def test_q_values_expose_the_boundaries_that_entropy_invents():
    flat, real = (simulate_contacts(200, enrichment=each).contacts for each in (1, 2.5))
    assert call_domains(flat, window="whole").q_values.min() > 0.05
    assert np.median(call_domains(real, window="whole").q_values) < 1e-6


def test_planted_outer_domains_are_recovered_and_listed_once():
    truth = simulate_contacts(2000, size=10, enrichment=2, outer_enrichment=2, reach=200)
    found = call_domains(truth.contacts, depth=2)
    for ours, planted in zip(found.levels, truth.levels, strict=True):
        assert boundary_agreement(label_boundaries(ours), label_boundaries(planted)).f1 > 0.93
    assert not found.table().duplicated(["start", "end"]).any()


def test_three_planted_levels():
    bins = np.arange(1440)
    mean = 300 / (1 + abs(bins[:, None] - bins))
    for size in 10, 30, 90:
        mean *= 1 + (bins[:, None] // size == bins // size)
    found = call_domains(np.triu(np.random.default_rng(0).poisson(mean)), depth=3)
    for labels, size in zip(found.levels, (90, 30, 10), strict=True):
        assert boundary_agreement(label_boundaries(labels), bins[size::size]).f1 > 0.95


def test_nothing_is_nested_where_nothing_was_planted():
    found = call_domains(simulate_contacts(2000, reads=500, bias=0.2, reach=200).contacts, depth=4)
    assert found.levels.shape == (4, 2000)
    assert found.levels[0, -1] >= found.levels[-1, -1] - 2


def test_a_region_has_the_domains_of_its_chromosome(tmp_path):
    truth = simulate_contacts(600, size=10, outer_enrichment=2, leak=0.7, reads=20, bias=0.2)
    weights = np.random.default_rng(0).uniform(0.5, 2, 600)
    write_cool(tmp_path / "a.cool", {"chr1": truth.contacts.toarray()}, 25_000, weight=weights)
    whole = call_domains(tmp_path / "a.cool", depth=2)
    assert np.array_equal(whole.levels, call_domains(truth.contacts, depth=2).levels)
    for first in 0, 217, 520:
        region = read_contacts(tmp_path / "a.cool", ("chr1", first * 25_000, (first + 80) * 25_000))
        part, labels = call_domains(region, depth=2), whole.levels[:, first : first + 80]
        assert np.array_equal(part.levels, labels - labels[:, :1])
        assert part.q_values == pytest.approx(whole.q_values[labels[1, 0] : labels[1, -1]])


def test_min_size_is_a_length(tmp_path):
    matrix = simulate_contacts(300, size=6).contacts.toarray()
    write_cool(tmp_path / "a.cool", {"chr1": matrix}, 10_000, weight=np.ones(300))
    for min_size in "95kb", 100_000, "10bins":
        assert np.diff(call_domains(tmp_path / "a.cool", min_size=min_size).boundaries).min() == 10


def test_the_figure_skips_gaps_and_clips_no_domain():
    keep = (np.arange(2400) < 500) | (np.arange(2400) >= 1900)
    found = call_domains(
        simulate_contacts(2400, spread=0.9, reach=60).contacts * keep * keep[:, None]
    )
    strips, spans = domain_figure(found).axes[:-1], domain_spans(found)
    frames = np.array([[*axes.get_xlim(), axes.get_ylim()[1]] for axes in strips])
    assert keep[frames[:, 0].astype(int)].all()
    for start, stop in zip(spans.start, spans.stop, strict=True):
        assert (
            (frames[:, 0] <= start) & (frames[:, 1] >= stop) & (frames[:, 2] > stop - start)
        ).any()


def test_a_real_chromosome(data_dir):
    path = data_dir / "hic/chromosomes/GM12878_chr20_25kb.cool"
    table = call_domains(read_contacts(path, "chr20:58.6Mb-60.4Mb")).table()
    assert (table["end"] - table["start"]).max() > 1.5e6  # A gene desert, with no boundary inside.
