"""The eigensolvers' choices that trade one cost against another."""

from typing import NamedTuple


class Tuning(NamedTuple):
    """Chosen by counts of products and of bytes moved, on citation, co-purchase, e-mail and blog
    graphs of 1,000 to 20,000 nodes, and on paths and grids."""

    # LAPACK takes graphs up to this size, and those of which this share of the pairs is wanted.
    dense_nodes: int = 80
    dense_share: float = 0.25
    # From this many dense graphs on, subspace iteration takes the batch. It is only a quarter
    # quicker at n = 1,500, which for a few graphs does not repay importing torch.
    dense_batch: int = 8
    # To judge whether a GPU or threads pay: the products of a usual solve, and their cost an entry.
    usual_products: int = 60
    usual_products_per_pair: int = 12
    entry_nanoseconds: float = 1.0
    python_step_nanoseconds: float = 50_000  # Of an operator composed in Python.
    team_nanoseconds: float = 2.5e6  # A shorter usual solve does not repay waking threads.
    # Each thread needs this much of a step to repay the traffic between their caches, and this
    # many times as much if it is woken for one step. Longer shares are cut into parts of this size.
    member_nanoseconds: float = 3000
    wake_steps: int = 25
    part_nanoseconds: float = 50_000
    # A batch is taken in runs whose eigenvectors have this many entries for each thread. Its graphs
    # are solved side by side if a usual basis has at most this many.
    batch_entries: int = 1 << 17
    side_by_side_entries: float = 1e7
    call_nanoseconds: float = 1e9  # Of compiled steps, between chances for Ctrl-C.
    # A basis has at most this many rows, and this many more a wanted pair: a restart costs their
    # square. It is held to these bytes, if that leaves about four rows a pair.
    basis_rows: int = 400
    basis_rows_per_pair: int = 4
    basis_bytes: int = 1 << 30
    restart_share: float = 0.3  # Of the unwanted Ritz vectors, a restart keeps these.
    # Orthogonality is restored when a bound on its loss reaches this multiple of √eps, against the
    # rows up to the last that has this share of that loss.
    overlap_limit: float = 2
    overlap_reach: float = 0.05
    # Round-off is spread over the nodes, so only this share of it lies along any one vector.
    round_off: float = 0.1
    # A check for convergence is weighed at this much a row, against steps taken past convergence.
    # Residuals fall by a factor of e in rather more than this share of the steps so far.
    check_nanoseconds: float = 60
    check_share: float = 0.02
    # The chances of missing a copy of a leading eigenvalue, and one that ties with the last.
    miss_copy: float = 1e-5
    miss_tie: float = 1e-2
    # The last eigenvalue may repeat any number of times, so the search ends after this many runs
    # that only tie with it. One is too few: it may miss the best of several that nearly tie.
    fruitless_runs: int = 3
    finest_float32: float = 1e-5  # A smaller tolerance goes straight to float64.
    random_share: float = 0.1  # Of a warm start, so that new directions are seen.


TUNING = Tuning()


def usual_products(n_pairs: int) -> int:
    return TUNING.usual_products + TUNING.usual_products_per_pair * n_pairs
