from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from engine import Graph, InputError, call_domains, read_contacts, structural_entropy, tree_entropy
from engine.hic.callers import CALLERS
from engine.hic.contacts import Contacts
from engine.hic.domains import call_chromosomes
from engine.hic.options import check_options
from engine.hic.scores import boundary_agreement, label_boundaries
from engine.hic.simulation import block_map, simulate_contacts
from tests import contact_maps as slow

seeds = st.integers(0, 10**6)
plain = partial(call_domains, window="whole")


def cuts_of(found):
    return [label_boundaries(labels).tolist() for labels in found.levels]


@pytest.mark.parametrize(
    ("line", "h2", "ends", "h3"),
    [
        ("GM12878", 5.297573, [9, 23, 36, 47, 59, 72, 84], 4.774696),
        ("IMR90", 5.189419, [9, 22, 30, 46, 61, 74, 87], 4.679504),
    ],
)
def test_supertad_is_reproduced(data_dir, line, h2, ends, h3):
    path = data_dir / f"hic/supertad/example_sub_{line}_chr19_KR25kb_matrix.txt"
    flat, nested = plain(path), plain(path, depth=2)
    assert (round(flat.entropy, 6), flat.boundaries.tolist()) == (h2, ends)
    assert round(nested.entropy, 6) == h3
    published = np.loadtxt(f"{path}.multi.tsv", int, usecols=(1, 5))
    table = nested.table()
    assert sorted(zip(table["start"] + 1, table["end"], strict=True)) == sorted(
        map(tuple, published)
    )


@given(seeds, st.integers(2, 7), st.integers(1, 2), st.data())
def test_optimum_and_margins_by_brute_force(seed, n, depth, data):
    matrix, k = slow.random_map(seed, n), data.draw(st.none() | st.integers(1, n))

    def entropy(tree):
        return slow.entropy_by_definition(matrix, tree) if k in (None, len(tree[0]) + 1) else np.inf

    found = plain(matrix, depth, k)
    tree = cuts_of(found)
    assert found.entropy == pytest.approx(min(map(entropy, slow.all_trees(n, depth))), abs=1e-12)
    assert found.entropy == pytest.approx(entropy(tree), abs=1e-12)
    rivals = [min(map(entropy, slow.neighbours(tree, cut, n))) for cut in tree[-1]]
    assert found.margins == pytest.approx(np.array(rivals) - found.entropy, abs=1e-12)


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize("k", [None, 5])
def test_margins_of_a_larger_map(depth, k):
    matrix = simulate_contacts(50, size=5, outer_enrichment=2).contacts.toarray().astype(float)
    found = plain(matrix, depth, k)
    tree = cuts_of(found)
    for cut, margin in zip(tree[-1], found.margins, strict=True):
        trees = [each for each in slow.neighbours(tree, cut, 50) if k in (None, len(each[0]) + 1)]
        levels = np.array([[slow.labels_of(cuts, 50) for cuts in each] for each in trees])
        assert margin == pytest.approx(tree_entropy(matrix, levels).min() - found.entropy, abs=1e-9)


@pytest.mark.parametrize("depth", [1, 2])
@given(seed=seeds, window=st.integers(2, 6), k=st.sampled_from([None, 4]))
def test_windowed_optimum_and_margins_by_brute_force(depth, seed, window, k):
    n = 9 - depth
    matrix = slow.random_map(seed, n)
    weights = matrix - np.triu(matrix, window) - np.tril(matrix, -window)
    degrees = weights.sum(1)

    def gain(tree):
        allowed = k in (None, len(tree[0]) + 1)
        return slow.windowed_gain(weights, degrees, window, tree) if allowed else -np.inf

    found = call_domains(matrix, depth, k, window, decay=False)
    tree = cuts_of(found)
    assert gain(tree) == pytest.approx(max(map(gain, slow.all_trees(n, depth))))
    assert found.entropy == pytest.approx(slow.entropy_by_definition(matrix, tree))
    for cut, margin in zip(tree[-1], found.margins, strict=True):
        loss = gain(tree) - max(map(gain, slow.neighbours(tree, cut, n)))
        volume = slow.local_volume(degrees, cut, min(n, 2 * window))
        assert margin == pytest.approx(loss / volume, abs=1e-9)


def unpruned_h3(matrix):
    """Solves the inside of every outer domain, which `call_domains` avoids."""
    n, degrees = len(matrix), matrix.sum(1)
    sums, volumes = np.pad(matrix.cumsum(0).cumsum(1), (1, 0)), np.r_[0, degrees.cumsum()]
    inside = np.diag(sums)[:, None] + np.diag(sums) - 2 * sums
    logs = np.log2(abs(volumes[:, None] - volumes) + np.eye(n + 1))
    best = np.r_[0, np.full(n, -np.inf)]
    for start in range(n):
        slopes, inner = logs[start], np.zeros((n + 1, n + 1))
        for stop in range(start + 1, n + 1):
            heads = slice(start, stop)
            gains = inside[heads, stop, None] * (slopes - logs[heads, stop, None])
            inner[stop] = (inner[heads] + gains).max(0)
            own = inside[start, stop] * (logs[0, n] - slopes[stop]) + inner[stop, stop]
            best[stop] = max(best[stop], best[start] + own)
    return (degrees @ np.log2(volumes[n] / degrees) - best[n]) / volumes[n]


@pytest.mark.parametrize("options", [{}, {"enrichment": 1}, {"size": 45, "bias": 1.0}])
def test_bounds_never_lose_the_nested_optimum(options):
    matrix = simulate_contacts(120, **options).contacts.toarray().astype(float)
    assert plain(matrix, 2).entropy == pytest.approx(unpruned_h3(matrix), abs=1e-11)


@pytest.mark.triton
def test_nested_domains_on_each_device(device):
    matrix = slow.random_map(3, 7)
    found = plain(matrix, 2, device=device)
    assert found.entropy == pytest.approx(unpruned_h3(matrix), abs=1e-12)


def test_every_form_of_a_map_gives_the_same_domains():
    matrix = simulate_contacts(90, size=10).contacts.toarray().astype(float)
    holed = np.where(matrix == 0, np.nan, matrix) + 1e6 * np.eye(90)
    forms = [
        *(np.triu(matrix), np.tril(matrix), np.asfortranarray(matrix), holed, matrix.tolist()),
        *(matrix * 1e-8, matrix * 1e8, matrix.astype(np.float32), np.ma.masked_invalid(holed)),
        *(sparse.csr_array(holed), sparse.csc_matrix(np.tril(matrix)), sparse.lil_array(matrix)),
        *(sparse.coo_array(np.tril(matrix)), Graph(matrix), matrix + 1e-9 * np.triu(matrix)),
    ]
    for options in ({}, {"window": "whole"}, {"window": 30, "decay": False}):
        expected = call_domains(matrix, **options)
        for form in forms:
            found = call_domains(form, **options)
            assert np.array_equal(found.levels, expected.levels)
            assert found.entropy == pytest.approx(expected.entropy)
            assert found.margins == pytest.approx(expected.margins, rel=1e-5)
    assert isinstance(call_domains(torch.tensor(matrix)).levels, torch.Tensor)


@pytest.mark.parametrize("depth", [1, 2])
def test_unmappable_bins_change_nothing_else(depth):
    matrix, _ = block_map([8, 10, 9, 11], 1, 0.05)
    matrix += slow.random_map(0, 38) / 100
    places = [0, 0, 4, 4, 4, 18, 18, 30, 38]
    holed = np.insert(np.insert(matrix, places, np.nan, 0), places, np.nan, 1)
    clean, found = plain(matrix, depth), plain(holed, depth)
    assert np.array_equal(found.levels[:, found.mappable], clean.levels)
    assert [len(cuts) for cuts in cuts_of(found)] == [len(cuts) for cuts in cuts_of(clean)]
    assert found.entropy == pytest.approx(clean.entropy)
    assert found.margins == pytest.approx(clean.margins)
    assert 24 in found.boundaries  # The middle of the gap at bins 23 and 24.


def test_gaps_and_ends_of_a_long_map_make_no_boundaries():
    truth = simulate_contacts(1200, size=30, spread=0.2, reads=300, reach=200)
    edges = np.r_[0, truth.boundaries, 1200]
    middles = (edges[:-1] + edges[1:]) // 2
    keep = np.ones(1200)
    keep[[0, 1, 1199]] = keep[middles[::3, None] + np.arange(-2, 2)] = 0
    found = call_domains(truth.contacts * keep * keep[:, None])
    assert found.boundaries.tolist() == truth.boundaries.tolist()


def test_a_centromere_is_in_no_domain():
    truth = simulate_contacts(1000, reach=500)
    keep = np.ones(1000)
    keep[400:650] = 0
    matrix = truth.contacts * keep * keep[:, None]
    found = call_domains(matrix)
    table = found.table()
    assert not ((table["end"] > 400) & (table["start"] < 650)).any()
    assert (table["end"] - table["start"]).sum() == 750
    assert found.entropy == pytest.approx(structural_entropy(matrix, found.levels[0]))


@pytest.fixture(scope="module")
def chromosome():
    return simulate_contacts(5000, reads=10, bias=0.1, unmappable=0.01, reach=200, seed=7)


def test_tested_boundaries_are_at_least_as_good_as_the_other_callers(chromosome):
    found = call_domains(chromosome.contacts, fdr=0.01)  # The best of them errs about this often.
    assert (found.window, found.decay) == (200, True)
    theirs = [caller(chromosome.contacts) for caller in CALLERS.values()]
    ours, *others = (
        boundary_agreement(b, chromosome.boundaries).f1 for b in [found.boundaries, *theirs]
    )
    assert ours >= max(others) > 0.9


def test_overdispersed_counts_make_few_false_boundaries():
    model = {"enrichment": 2, "reads": 300, "overdispersion": 0.2, "reach": 40}
    maps = [simulate_contacts(2000, seed=seed, **model) for seed in range(5)]
    scores = [boundary_agreement(call_domains(m.contacts).boundaries, m.boundaries) for m in maps]
    assert np.mean([each.precision for each in scores]) > 0.95  # The rate bounds the mean.


@pytest.mark.parametrize("decay", [True, False])
def test_boundaries_far_from_a_cut_stay_put(chromosome, decay):
    contacts = chromosome.contacts
    uncut, left, right = (
        each.boundaries
        for each in call_chromosomes(
            [contacts, contacts[:1777, :1777], contacts[1777:, 1777:]], decay=decay
        )
    )
    assert np.isin(uncut[abs(uncut - 1777) > 400], np.r_[left, right + 1777]).mean() >= 0.95


def test_k_on_a_long_map(chromosome):
    contacts = chromosome.contacts[:1000, :1000]
    free = call_domains(contacts, decay=False)
    count = len(free.boundaries) + 1
    assert np.array_equal(call_domains(contacts, k=count).levels, free.levels)
    few = call_domains(contacts, k=3)
    assert (len(few.boundaries), few.window) == (2, None)


@pytest.mark.parametrize("decay", [True, False])
def test_threads_do_not_change_the_result(chromosome, threads, decay):
    matrix, results = chromosome.contacts[:600, :600].toarray(), []
    for count in (1, 3):
        threads(count)
        results.append(call_chromosomes([matrix, np.eye(3)], depth=2, decay=decay))
    (first, nothing), (second, _) = results
    assert nothing is None
    assert np.array_equal(first.margins, second.margins)
    assert first.entropy == pytest.approx(tree_entropy(matrix, first.levels))


def unreadable(n, resolution=10_000):
    def source():
        raise AssertionError("the map was read")

    return Contacts(source, np.arange(n + 1) * resolution, "chr1", resolution, in_base_pairs=True)


ONES = np.ones((6, 6))


@pytest.mark.parametrize(
    ("contacts", "options", "message"),
    [
        (unreadable(25_000), {"depth": 2, "window": "whole"}, "window of at most 1,264 bins"),
        (unreadable(100_000), {"window": "whole"}, "too many.*smaller window"),
        (unreadable(20_000), {"window": 5000, "k": 9000}, "leave k free"),
        (unreadable(500), {"window": "15kb"}, "narrower than two bins of 10 kb"),
        (unreadable(500), {"window": "200"}, "narrower than two bins.*200bins"),
        (unreadable(500), {"window": 2_000_000}, "counts bins.*'2 Mb'"),
        (ONES, {"window": 1}, "at least 2"),
        (ONES, {"window": "2Mb"}, "give a resolution"),
        (ONES, {"window": 2, "k": 2}, "needs 3 domains"),
        (ONES, {"depth": 3, "decay": False}, "from 1 to 2"),
        (ONES, {"k": 2, "decay": True}, "k or decay"),
        (ONES, {"k": 2, "fdr": 0.1}, "for tested boundaries"),
        (ONES, {"fdr": 5}, "between 0 and 1"),
        (ONES, {"min_size": "100kb"}, "give a resolution"),
        (ONES, {"min_size": 1}, "at least 2"),
        (unreadable(500), {"min_size": 4}, "less than a bin.*4bins"),
        (ONES, {"k": 7}, "from 1 to 6"),
        (ONES, {"decay": "no"}, "decay must be"),
        (np.pad(ONES, 1), {"k": 7}, "6 bins with contacts"),
        (np.eye(4), {}, "no contacts"),
        (np.ones((1, 1)), {"decay": True}, "no contacts"),
        (sparse.csr_array((900, 900)), {}, "no contacts"),
        (np.ones((3, 4)), {}, "square"),
        (-ONES, {}, "negative"),
        (sparse.csr_array(-ONES), {}, "negative"),
        (ONES * np.inf, {}, "infinite"),
        (ONES + np.eye(6, k=-2), {}, "not symmetric: row 0"),
        (sparse.csr_array(ONES + np.eye(6, k=1)), {}, "not symmetric"),
    ],
)
def test_refusals_name_the_cause(contacts, options, message):
    with pytest.raises(InputError, match=message):
        call_domains(contacts, **options)


@pytest.mark.parametrize(
    ("n", "resolution", "window"),
    [(400, 5000, None), (401, 25_000, 200), (9000, 10_000, 400), (9000, 1000, 1000)],
)
def test_default_window_of_entropy(n, resolution, window):
    assert check_options(unreadable(n, resolution), decay=False).window == window


def test_a_region_knows_its_weights_and_reopens_its_surroundings(tmp_path):
    matrix, weights = block_map([6, 8], 100, 3)[0], np.arange(1.0, 15)
    slow.write_cool(tmp_path / "a.cool", {"chr1": matrix}, 1000, weight=weights)
    region = read_contacts(tmp_path / "a.cool", "chr1:3kb-9kb")
    assert np.array_equal(region.weights, weights[3:9])
    whole = region.reopen(("chr1", 0, 10**9))
    assert np.array_equal(whole.to_numpy(), matrix * weights * weights[:, None])
