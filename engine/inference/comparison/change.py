"""Did a graph change between two snapshots, and where?"""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.arrays import Array, UserArray, converter_for
from engine.device.batch import holds_many
from engine.embedding.methods import embedder
from engine.errors import InputError, check_count, check_positive
from engine.graph.collection import on_shared_nodes
from engine.graph.graph import Graph
from engine.inference.comparison import positions
from engine.inference.comparison.correlations import sample_sizes
from engine.inference.comparison.verdict import verdict_on
from engine.inference.resampling import MAX_RESAMPLES, Progress, gated_q_values, p_value
from engine.inference.snapshots import rescaled_together
from engine.partitions.labels import labels_of
from engine.randomness import stream_key


@dataclass(frozen=True)
class Comparison:
    distance: float  # Between the aligned embeddings, in the Frobenius norm.
    per_node: UserArray  # (n,) squared row distances, which sum to distance².
    p_value: float | None  # None if withheld, or with resamples=0.
    withheld: str | None  # Why no valid test is possible, and what to supply.
    changed: UserArray  # Sorted row numbers of the nodes with q_values ≤ fdr.
    q_values: UserArray  # (n,) Benjamini–Hochberg adjusted p-values; all 1 if withheld.
    ranking: UserArray  # (n,) row numbers, the strongest evidence of change first.
    names: Array  # (n,): every row's name.
    resampled: str | None  # What a resample changes, such as "pairs" or "events"; None if withheld.
    statistic: float  # Standard deviations beyond the resamples; NaN if withheld.
    null_distances: Array  # (resamples,): the statistic of each resample; empty if withheld.
    before: UserArray  # (n, width) positions, aligned to `after`.
    after: UserArray
    dim: int  # The number of classes, for GEE.


def compare(
    before: Any,
    after: Any,
    method: Any = "ase",
    dim: int | None = None,
    resamples: int = 199,
    *,
    labels: Any = None,
    epochs: int = 200,
    fdr: float = 0.05,
    n_samples: int | tuple[int, int] | None = None,
    rescale: str | None = None,
    refit: bool | None = None,
    progress: Progress | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Comparison:
    """Whether two graphs differ by more than chance, at which nodes, and how far they moved.

    The null is that both graphs have one distribution. A resample swaps each pair's entries
    between the graphs with probability ½, which is exact for independent pairs. Graphs that were
    read with `events` have their events swapped whole. Correlation matrices need `n_samples`, one
    number or one for each. If pairs are evidently dependent and neither is given, the verdict may
    be `withheld`. `changed` holds the nodes whose own links changed, at false-discovery rate
    `fdr`. Named nodes are matched by name, and `rescale` transforms the weights first.

    `method` gives the positions and their distance, and has no part in the test. It is "ase",
    "lse", "gee", "vgae", "random", a function from a CSR matrix to (n, d) positions, a scikit-learn
    estimator or "module:function".

    Without `dim`, it is the larger of the two graphs' estimates. GEE uses `labels`, in
    the order of `before`, or finds `dim` classes in the two graphs' sum. The VGAE trains for
    `epochs`. `progress(done, total)` is called as resamples finish. `refit` has no effect.
    """
    embed = embedder(method)
    built_in = embed.method if embed.built_in else None
    key = stream_key(seed, "compare")
    resamples = check_count("resamples", resamples, 0, MAX_RESAMPLES)
    epochs = check_count("epochs", epochs)
    n_samples = None if n_samples is None else sample_sizes(n_samples)
    if check_positive("fdr", fdr) >= 1:
        raise InputError(f"fdr must be below 1, not {fdr!r}")
    if labels is not None and built_in != "gee":
        raise InputError(f"labels are for method='gee', not {embed.name!r}")
    if refit is not None:
        warnings.warn(
            "refit has no effect: one test serves every size", FutureWarning, stacklevel=2
        )
    if holds_many(before) or holds_many(after):
        raise InputError(
            "compare takes two graphs; use compare_groups for groups of them, "
            "or change_points for a series"
        )
    given = Graph(before)
    first, second = on_shared_nodes([given, Graph(after)], ["before", "after"])
    n = first.n_nodes
    if dim is not None:
        dim = check_count(f"dim, for a graph of {n} nodes,", dim, 1, n)
    if labels is not None:
        labels = positions.padded_codes(labels_of(given, labels), given.n_nodes, n)
    if progress is not None:
        progress(0, resamples)

    earlier, later = rescaled_together([first, second], rescale)
    if built_in == "ase":
        aligned = positions.ase_positions(earlier, later, dim, device)
    elif built_in == "gee":
        aligned = positions.gee_positions(earlier, later, dim, labels, key, device)
    elif built_in == "vgae":
        aligned = positions.vgae_positions(earlier, later, dim, epochs, key, device)
    else:
        aligned = positions.other_positions(earlier, later, embed, dim, key, device)
    per_node = np.square(aligned.after - aligned.before).sum(1)

    outcome, resampled, withheld = verdict_on(
        first, second, n_samples, rescale, resamples, key, progress
    )
    statistic, null, overall, q_values = math.nan, np.empty(0), None, np.ones(n)
    if withheld is None:
        combined = outcome.combined
        statistic, null = float(combined[0]), combined[1 : 1 + resamples]
        overall = p_value(statistic, null)
        q_values = gated_q_values(outcome.node_p_values, overall, resamples)
    to_user = converter_for(before)
    return Comparison(
        distance=math.sqrt(per_node.sum()),
        per_node=to_user(per_node),
        p_value=overall,
        withheld=withheld,
        changed=to_user(np.flatnonzero(q_values <= fdr)),
        q_values=to_user(q_values),
        ranking=to_user(np.lexsort([-per_node, -outcome.node_scores])),
        names=(first if first.named else second).names,
        resampled=None if withheld else resampled,
        statistic=statistic,
        null_distances=null,
        before=to_user(aligned.before),
        after=to_user(aligned.after),
        dim=aligned.dim,
    )
