"""Omnibus embedding (Levin, Athreya, Tang, Lyzinski and Priebe 2017)."""

from dataclasses import replace
from typing import Any

from engine.arrays import namespace_of
from engine.device.batch import as_batch
from engine.embedding.operators import operator_of
from engine.embedding.rescaling import rescaled
from engine.embedding.spectral import Limits, SpectralEmbedding, embed_operator, pairs_needed
from engine.errors import InputError, check_count
from engine.linalg.composed import Gram, Omnibus
from engine.linalg.eigensolver import MAX_PRODUCTS, TOLERANCE, device_for
from engine.linalg.ritz import Operator


def omnibus(
    graphs: Any,
    dim: int | None = None,
    *,
    n_values: int | None = None,
    augment_diagonal: bool = False,
    rescale: str | None = None,
    tolerance: float = TOLERANCE,
    max_products: int = MAX_PRODUCTS,
    device: str = "auto",
) -> SpectralEmbedding:
    """m graphs on the same nodes in one space, so that their positions need no alignment.

    Takes a list or an (m, n, n) stack; named nodes are matched by name, in the first graph's
    order. This is `ase` of the matrix with blocks (Aₛ + Aₜ) / 2, which is never formed: time and
    memory are linear in m. Positions are (m, n, d); the other fields describe that one matrix.
    """
    limits, batch = (
        Limits(tolerance, max_products).checked(),
        rescaled(as_batch(graphs), rescale)[0],
    )
    m, n = len(batch.graphs), batch.n_nodes
    if m < 2:
        raise InputError("the omnibus embedding needs a list or a stack of at least two graphs")
    if dim is not None:
        check_count(f"dim, for graphs of {n} nodes,", dim, 1, 2 * n)  # The matrix's largest rank.
    chosen = device_for(batch.graphs, device, pairs_needed(batch, dim), together=True)
    each = operator_of(batch.graphs, chosen, augment_diagonal)
    operator: Operator = Omnibus(each)
    if isinstance(each, Gram):
        unit = namespace_of(each.unit).amin(each.unit[None], 1)
        operator = Gram(Omnibus(each.forward), Omnibus(each.backward), unit)
    found = embed_operator(replace(batch, single=True), operator, dim, n_values, limits)
    return replace(
        found,
        positions=found.positions.reshape(m, n, -1),
        in_positions=None if found.in_positions is None else found.in_positions.reshape(m, n, -1),
    )
