from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

from engine import InputError
from engine.hic.callers import CALLERS, directionality_index, insulation_score
from engine.hic.files import read_chromosomes
from engine.hic.scores import against_random, boundary_agreement, marked_share
from engine.hic.simulation import simulate_contacts
from tests.contact_maps import random_map


def test_insulation_matches_recorded_cooltools_output(data_dir):
    """cooltools needs an older NumPy and pandas, so it was run apart; the file says how."""
    text = Path(__file__).with_name("cooltools_insulation.txt").read_text()
    recorded = [line.split() for line in text.splitlines() if not line.startswith("#")]
    maps = read_chromosomes(data_dir / "hic/containers/yeast.10kb.cool")
    for contacts, (name, *values) in zip(maps, recorded, strict=True):
        assert contacts.chrom == name
        ours = insulation_score(contacts, 10, ignore_diags=2)
        np.testing.assert_allclose(ours, np.array(values, float), atol=1e-7, rtol=0)


@given(st.integers(0, 999), st.integers(2, 9), st.integers(1, 2))
def test_insulation_is_the_mean_of_a_diamond(seed, window, skipped):
    matrix = random_map(seed, 14, density=1)
    matrix[5] = matrix[:, 5] = np.nan
    upper = np.where(np.triu(np.ones((14, 14)), skipped), matrix, np.nan)
    diamonds = [upper[max(0, i + 1 - window) : i + 1, i : i + window] for i in range(14)]
    means = np.array([np.nan if np.isnan(each).all() else np.nanmean(each) for each in diamonds])
    expected = np.log2(means / np.nanmedian(means))
    np.testing.assert_allclose(insulation_score(matrix, window, skipped), expected, atol=1e-9)


def test_directionality_is_dixons_statistic():
    matrix = random_map(0, 12)
    up, down = matrix[6, 3:6].sum(), matrix[6, 7:10].sum()
    mean = (up + down) / 2
    expected = np.sign(down - up) * ((up - mean) ** 2 + (down - mean) ** 2) / mean
    assert directionality_index(matrix, 3)[6] == pytest.approx(expected)


@pytest.mark.parametrize("caller", CALLERS.values())
def test_each_caller_finds_clear_domains(caller):
    truth = simulate_contacts(800, size=20, spread=0.2, reads=1000, reach=60)
    assert boundary_agreement(caller(truth.contacts), truth.boundaries, tolerance=0).f1 > 0.93
    for nothing in (np.zeros((30, 30)), np.ones((30, 30)), np.ones((2, 2))):
        assert len(caller(nothing)) == 0


@given(*[st.sets(st.integers(1, 30), min_size=1)] * 2, st.integers(0, 3))
def test_matching_is_the_largest_one_to_one(found, reference, tolerance):
    found, reference = np.array(list(found)), np.array(list(reference))
    close = sparse.csr_array(abs(found[:, None] - reference) <= tolerance)
    matched = (maximum_bipartite_matching(close) >= 0).sum()
    counts = np.array([len(found), len(reference), (len(found) + len(reference)) / 2])
    assert boundary_agreement(found, reference, tolerance) == pytest.approx(matched / counts)


def test_random_boundaries_are_uniform_and_give_valid_p_values():
    marks = np.array([10.2, 30.0, 31.5, 77.0])

    def score(boundaries):
        assert len(set(boundaries)) == 3
        return marked_share(boundaries, marks)

    chance, p_value = against_random(score, [10, 31, 77], 100, 999)
    assert chance == pytest.approx(9 / 99, abs=0.02)  # Bins 10, 11, 29 to 32 and 76 to 78.
    assert 1 / 1000 <= p_value < 0.05
    assert against_random(score, [20, 50, 90], 100, 99)[1] == 1


def test_simulated_maps_have_the_stated_decay_and_enrichment():
    truth = simulate_contacts(3000, exponent=1.2, reads=200, enrichment=3, reach=30)
    labels = truth.levels[0]
    for d in (3, 12):
        counts, inside = truth.contacts.diagonal(d), labels[:-d] == labels[d:]
        assert counts[~inside].mean() == pytest.approx(200 * (1 + d) ** -1.2, rel=0.03)
        assert counts[inside].mean() / counts[~inside].mean() == pytest.approx(3, rel=0.06)
    assert np.median(np.bincount(labels)) == pytest.approx(20, abs=2)
    assert not len(simulate_contacts(100, enrichment=1).boundaries)
    with pytest.raises(InputError, match="at least 1"):
        simulate_contacts(100, enrichment=0.5)


def test_simulated_leak_and_overdispersion():
    noisy = simulate_contacts(20_000, enrichment=1, reads=100, overdispersion=0.2, reach=2)
    assert noisy.contacts.diagonal(1).var() == pytest.approx(50 + 0.2 * 50**2, rel=0.05)
    leaky = simulate_contacts(20_000, enrichment=3, leak=0.6, reads=100, reach=2)
    across = leaky.contacts.diagonal(1)[leaky.boundaries - 1]
    assert across.mean() == pytest.approx(50 * (1 + 2 * 0.3), rel=0.04)
