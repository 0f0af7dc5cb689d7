import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from engine import InputError, ari, nmi, vi
from tests.entropies import reach_triton


def expected(first, second):
    known = (first != -1) & (second != -1)
    a, b = first[known], second[known]
    information = metrics.mutual_info_score
    distance = (information(a, a) + information(b, b) - 2 * information(a, b)) / np.log(2)
    return metrics.normalized_mutual_info_score(a, b), metrics.adjusted_rand_score(a, b), distance


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@given(st.lists(st.tuples(st.integers(-1, 5), st.integers(-1, 3)), max_size=40))
def test_a_pair_matches_scikit_learn(pairs):
    first, second = np.array([(0, 0), *pairs]).T
    found = [score(first, second) for score in (nmi, ari, vi)]
    assert found == pytest.approx(expected(first, second), abs=1e-12)


@pytest.mark.triton
@pytest.mark.parametrize("paired", [False, True])
def test_batches_match_scikit_learn(monkeypatch, device, paired):
    reach_triton(monkeypatch, device)
    rng = np.random.default_rng(0)
    rows = rng.choice([-1, 0, 1, 7, 10**9 if paired else 9], (2, 600))
    classes = np.where(rng.random((2, 600)) < 0.5, rows, 3)[: 2 if paired else 1]
    tensors = [torch.from_numpy(part).to(device) for part in (rows, classes)]
    found = torch.stack([score(*tensors, str(device)) for score in (nmi, ari, vi)], 1)
    wanted = [expected(row, classes[index % len(classes)]) for index, row in enumerate(rows)]
    np.testing.assert_allclose(found.cpu(), wanted, atol=1e-12)


def test_equal_partitions_agree_exactly():
    names, numbers = ["x", "y", "x", None, "z"], [5, 2, 5, 1, 0]
    assert (nmi(names, numbers), ari(names, numbers), vi(names, numbers)) == (1, 1, 0)
    many = np.arange(70_000)
    assert (nmi(many, many[::-1]), vi(many, many // 2)) == (1, pytest.approx(1))


def test_bad_input_is_named():
    with pytest.raises(InputError, match="for 2 nodes"):
        nmi([0, 1], [0, 1, 1])
    with pytest.raises(InputError, match="known label in both"):
        ari([0, -1], [-1, 0])
    with pytest.raises(InputError, match="cannot be paired"):
        vi(np.zeros((2, 3), int), np.zeros((3, 3), int))
    with pytest.raises(InputError, match="not be empty"):
        nmi([], [])
