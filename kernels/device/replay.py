"""Replaying a run of kernels as one CUDA graph, which spares the host their launches."""

from collections.abc import Callable

import torch


def record(step: Callable[[], object], device: torch.device) -> Callable[[], None]:
    """A function that repeats the GPU work of `step`. Recording does none of that work.

    `step` must have run before, so that its kernels are loaded. It must change its tensors in
    place, and neither read from the GPU nor depend on a Python value that changes.
    """
    graph = torch.cuda.CUDAGraph()
    # torch's default stream for this stays on the first GPU that used it, and its default mode
    # would make the caller's other threads fail while this one records.
    stream = torch.cuda.Stream(device)
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        step()
    return graph.replay
