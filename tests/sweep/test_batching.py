import torch
from hypothesis import given
from hypothesis import strategies as st

from engine.studies import Cell
from engine.sweep import batching
from tests.sweeping import configure

CPU = torch.device("cpu")
designs = st.lists(st.tuples(st.sampled_from([None, 1, "a"]), st.floats(0, 3)), max_size=40).map(
    lambda pairs: [Cell({"index": index}, *pair) for index, pair in enumerate(pairs)]
)


def indices(groups):
    return [[cell.key["index"] for cell in group] for group in groups]


@given(designs, st.integers(1, 9))
def test_shards_partition_the_cells_at_about_equal_cost(cells, count):
    shards = batching.split_into_shards(cells, count)
    assert sorted(i for shard in indices(shards) for i in shard) == list(range(len(cells)))
    assert all(shard == sorted(shard) for shard in indices(shards))
    costs = [sum(cell.seconds for cell in shard) for shard in shards]
    assert max(costs) - min(costs) <= max((cell.seconds for cell in cells), default=0) + 1e-9


def test_the_full_clique_design_splits_evenly():
    shards = batching.split_into_shards(configure("clique_rdpg")[0].cells(), 8)
    costs = [sum(cell.seconds for cell in shard) for shard in shards]
    assert max(costs) < 1.01 * min(costs)


@given(designs, st.none() | st.integers(1, 5))
def test_batches_hold_one_group_and_start_with_the_earliest_cell(cells, batch_size):
    batches = list(iter(batching.Queue(cells, CPU, 1, batch_size).take, []))
    assert sorted(i for batch in indices(batches) for i in batch) == list(range(len(cells)))
    assert indices(batches) == sorted(indices(batches))
    assert all(len({cell.group for cell in batch}) == 1 for batch in batches)


def test_batches_are_sized_from_free_memory(monkeypatch):
    cells = [Cell({"index": index}, seconds=0.1, n_bytes=100) for index in range(100)]
    queue, sizes = batching.Queue(cells, torch.device("cuda"), 1, None), []
    for free in (8000, 1000, 10):
        monkeypatch.setattr(batching, "free_bytes", lambda _, free=free: free)
        sizes.append(len(queue.take()))
    assert sizes == [40, 5, 1]
