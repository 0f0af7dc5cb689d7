"""The sweep, the VGAE, ASE and H2 on a GPU, beside torch and CuPy on the same card.

Other features are timed with `device="auto"` beside our own CPU path, from input on the host.
"""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

import engine
from benchmarks.bench_embedding import USUAL, blocks, rdpgs
from benchmarks.bench_power import gpu_rows as power_rows
from benchmarks.bench_sweep import sweep
from benchmarks.harness import Row, versus
from engine import models

SWEEP_SECONDS, TARGET = 10, 5
# Until about here both models sit at the loss of chance, ln 2, where any two would agree.
EPOCHS_OFF_PLATEAU = 1500


def awaited(call: Callable[[], Any]) -> Callable[[], None]:
    def run() -> None:
        call()
        torch.cuda.synchronize()

    return run


def race(work: str, ours: Callable[[], Any], peers: dict[str, Callable[[], Any]]) -> Row:
    rivals = {name: awaited(call) for name, call in peers.items()}
    return versus(work, awaited(ours), rivals, TARGET, 3)


def dense_stack(n: int, count: int, device: str) -> Tensor:
    matrices = [torch.from_numpy(graph.csr.toarray()).float() for graph in rdpgs(n, count)]
    return torch.stack(matrices).to(device)


def full_design() -> Row:
    sweep("device=cuda", "replicates=2")  # Compiles the kernels for every n.
    runs = [sweep("device=cuda") for _ in range(3)]
    timing, peak = sorted(runs, key=lambda run: run[0].median)[1]
    verdict = f"target {SWEEP_SECONDS} s{', missed' * (timing.median > SWEEP_SECONDS)}"
    note = f"{verdict}; the whole command, and the host's memory"
    return Row("The full `clique_rdpg` design", timing, peak_bytes=peak, note=note)


def batched_vgae(stack: Tensor, epochs: int, precision: str) -> Tensor:
    """One dense model for each graph, with our loss. Returns their mean last loss."""
    count, n, _ = stack.shape
    targets = stack + torch.eye(n, device=stack.device)
    scale, ones = targets.sum(2, keepdim=True).rsqrt(), targets.sum((1, 2), keepdim=True)
    propagation = scale * targets * scale.mT
    weights = (1 + targets * ((n * n - ones) / ones - 1)) / (2 * (n * n - ones))
    first, heads = (
        stack.new_empty(count, *shape).uniform_(-1, 1).mul_((6 / fans) ** 0.5).requires_grad_()
        for shape, fans in (((n, 32), n + 32), ((32, 4), 32 + 2))
    )
    adam = torch.optim.Adam([first, heads], 0.01, fused=True)
    torch.set_float32_matmul_precision(precision)
    for _ in range(epochs):
        mu, log_sigma = (propagation @ ((propagation @ first).relu() @ heads)).chunk(2, 2)
        z = mu + log_sigma.exp() * torch.randn_like(mu)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(
            z @ z.mT, targets, weights, reduction="sum"
        )
        loss = loss + ((mu**2 + (2 * log_sigma).exp() - 1) / 2 - log_sigma).sum() / n**2
        adam.zero_grad()
        loss.backward()
        adam.step()
    torch.set_float32_matmul_precision("highest")
    return loss.detach() / count


def autoencoders(stack: Tensor, epochs: int) -> Row:
    ours = partial(engine.vgae, stack, 2, epochs)
    peers: dict[str, Callable[[], Any]] = {
        "batched dense torch, float32": partial(batched_vgae, stack, epochs, "highest"),
        "batched dense torch, TF32": partial(batched_vgae, stack, epochs, "high"),
    }
    row = race(f"VGAE, {len(stack)} graphs, n = {stack.shape[1]:,}, {epochs} epochs", ours, peers)
    few = stack[:4]
    mine = engine.vgae(few, 2, EPOCHS_OFF_PLATEAU).loss.mean()
    theirs = batched_vgae(few, EPOCHS_OFF_PLATEAU, "highest")
    note = f"after {EPOCHS_OFF_PLATEAU:,} epochs, mean loss {mine:.4f} against {theirs:.4f}"
    return replace(row, note=f"{note}; chance is {math.log(2):.4f}")


def large_spectral() -> Row:
    from cupyx.scipy.sparse import csr_matrix
    from cupyx.scipy.sparse.linalg import eigsh

    matrix = csr_matrix(sparse.csr_matrix(blocks(10**6, 32)[0], dtype=np.float32))
    peers: dict[str, Callable[[], Any]] = {"CuPy's `eigsh`": partial(eigsh, matrix, 32, tol=1e-4)}
    row = race("ASE, d = 32, 1,000,000 nodes", partial(engine.ase, matrix, 32), peers)
    return replace(row, target=2)


def spectral(stack: Tensor) -> Row:
    import cupy
    from cupyx.scipy.sparse.linalg import eigsh

    ours = partial(engine.ase, stack, 3)
    peers: dict[str, Callable[[], Any]] = {
        "`torch.linalg.eigh`": partial(torch.linalg.eigh, stack),
        # It finds the largest eigenvalues, not those of largest magnitude, which is less work.
        "`torch.lobpcg`": partial(torch.lobpcg, stack, 3, tol=1e-4),
        "CuPy's `eigsh`": lambda: [eigsh(each, 3, tol=1e-4) for each in cupy.from_dlpack(stack)],
    }
    row = race(f"ASE, {len(stack)} graphs, n = {stack.shape[1]:,}, d = 3", ours, peers)
    exact = torch.linalg.eigvalsh(stack.double()).abs().topk(3).values
    error = (ours().eigenvalues.abs() / exact - 1).abs().max()
    return replace(row, note=f"eigenvalues within a relative {error:.0e}")


def torch_entropies(edges: Tensor, degrees: Tensor, labels: Tensor, k: int) -> Tensor:
    """H2 by gather and scatter, in float32. `edges` lists each pair once."""
    volume, savings = degrees.sum(), []
    for rows in labels.split(1024):
        volumes = degrees.new_zeros(len(rows), k).scatter_add_(
            1, rows.long(), degrees.expand(rows.shape)
        )
        logs = (volume / volumes.clamp(min=1)).log2().gather(1, rows.long()).T.contiguous()
        by_node = rows.T.contiguous()  # An edge then gathers whole rows.
        savings.append((logs[edges[0]] * (by_node[edges[0]] == by_node[edges[1]])).sum(0))
    return (
        torch.special.entr(degrees / volume).sum() / math.log(2) - 2 * torch.cat(savings) / volume
    )


def entropies(dataset: str, count: int, device: str) -> Row:
    graph, k = engine.load_dataset(dataset)[0], 10
    edges = torch.tensor(np.array(sparse.triu(graph.csr).nonzero()), device=device)
    degrees = torch.tensor(graph.csr.sum(1), dtype=torch.float32, device=device)
    random = torch.Generator(device).manual_seed(0)
    labels = torch.randint(
        k, (count, graph.n_nodes), generator=random, dtype=torch.uint8, device=device
    )
    ours, theirs = (
        partial(engine.structural_entropy, graph, labels),
        partial(torch_entropies, edges, degrees, labels, k),
    )
    row = race(
        f"H2 of {count:,} partitions, {dataset}", ours, {"batched torch gather and scatter": theirs}
    )
    return replace(row, note=f"they differ by at most {(ours() - theirs()).abs().max():.0e} bit")


def beside_the_cpu() -> Iterator[Row]:
    matrix, labels = blocks(10**6, 3)
    large, (products, groups) = engine.Graph(matrix), engine.load_dataset("amazon_computers")
    pair = models.planted_pair(models.unlabeled_positions(USUAL), "sqrt")
    calls: dict[str, Callable[..., Any]] = {
        "ASE, d = 3, 1,000,000 nodes": partial(engine.ase, large, 3),
        "GEE, 1,000,000 nodes": partial(engine.gee, large, labels),
        "Sampled VGAE, 1,000,000 nodes, 5 epochs": partial(engine.vgae, large, 2, 5),
        "Sampled VGAE, amazon_computers, d = 16, 100 epochs": partial(
            engine.vgae, products, 16, 100
        ),
        "`margin`, amazon_computers": partial(engine.margin, products, groups),
        "ASE, d = 3, one graph of n = 1,500": partial(engine.ase, pair.after, 3),
        "VGAE, one graph of n = 1,500, 200 epochs": partial(engine.vgae, pair.after, 2, 200),
        "`compare`, n = 1,500": partial(engine.compare, pair.before, pair.after),
    }
    for work, call in calls.items():
        peers: dict[str, Callable[[], Any]] = {"our CPU path": partial(call, device="cpu")}
        yield versus(work, partial(call, device="auto"), peers, 0.95, rounds=3)


def run() -> Iterator[Row]:
    if not torch.cuda.is_available():
        print("No GPU, so the GPU rows are not measured.", file=sys.stderr)
        return
    yield full_design()
    stack = dense_stack(USUAL, 48, "cuda")
    yield autoencoders(stack, 200)
    yield spectral(stack)
    yield large_spectral()
    yield entropies("amazon_computers", 100_000, "cuda")
    yield from beside_the_cpu()
    yield from power_rows()
