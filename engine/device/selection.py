"""Choosing a device, and fitting work to its memory."""

import ctypes
import functools
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from engine._kernels import thread_count
from engine.errors import InputError

if TYPE_CHECKING:
    import torch

_CACHE_BYTES_PER_THREAD = 8 << 20


def check_device_name(device: "str | torch.device") -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9][0-9]?))?", str(device)):
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {device!r}")
    return str(device)


def resolve_device(device: "str | torch.device") -> "torch.device":
    import torch

    name = check_device_name(device)
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    chosen = torch.device(name)
    if chosen.type == "cuda" and (chosen.index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"device={name}, but torch {torch.__version__} sees "
            f"{torch.cuda.device_count()} CUDA GPUs; use device=cpu or device=auto"
        )
    return chosen


def choose_gpu(device: "str | torch.device") -> "torch.device | None":
    """The GPU to use, or None for the host. torch is not imported if there can be no GPU."""
    name = check_device_name(device)
    if name == "cpu" or (name == "auto" and not ("torch" in sys.modules or _has_cuda_driver())):
        return None
    chosen = resolve_device(name)
    return chosen if chosen.type == "cuda" else None


@functools.cache
def _has_cuda_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True


def describe_device(device: "torch.device | None") -> str:
    if device is not None and device.type == "cuda":
        import torch

        return f"{device} ({torch.cuda.get_device_name(device)})"
    return f"cpu ({thread_count()} threads)"


def free_bytes(device: "torch.device | None" = None) -> int:
    if device is not None and device.type == "cuda":
        import torch

        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    return min(psutil.virtual_memory().available, *_job_limits())


def _job_limits() -> list[int]:
    """What a container or Slurm allows, which the machine's free memory does not show."""
    limits = [1 << 62]
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (text := container.read_text().strip()).isdigit():
        limits.append(int(text))
    if megabytes := int(os.environ.get("SLURM_MEM_PER_NODE", 0)):
        limits.append(megabytes << 20)
    if megabytes := int(os.environ.get("SLURM_MEM_PER_CPU", 0)):
        limits.append(megabytes * int(os.environ.get("SLURM_CPUS_ON_NODE", 1)) << 20)
    return limits


def check_fits(what: str, n_bytes: float, device: "torch.device | None" = None) -> None:
    """Refuse at once what would otherwise end in the system killing the process."""
    if n_bytes > 1 << 28 and n_bytes > (free := free_bytes(device)):
        raise InputError(f"{what} needs {n_bytes / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free")


def batch_slices(count: int, bytes_each: int, device: "torch.device | None" = None) -> list[slice]:
    """Even runs of `count` items that fit the CPU's caches, or half the GPU's free memory."""
    if device is not None and device.type == "cuda":
        size = free_bytes(device) // 2 // bytes_each
    else:
        size = thread_count() * _CACHE_BYTES_PER_THREAD // bytes_each
    runs = -(-count // max(1, size))
    return [slice(run * count // runs, (run + 1) * count // runs) for run in range(runs)]
