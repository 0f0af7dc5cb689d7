"""Choosing a device, and fitting work to its memory."""

import os
import re
from pathlib import Path

import psutil
import torch

from engine.errors import InputError

_CACHE_BYTES_PER_THREAD = 8 << 20


def check_device_name(device: str | torch.device) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9][0-9]?))?", str(device)):
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {device!r}")
    return str(device)


def resolve_device(device: str | torch.device) -> torch.device:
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


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{device} ({torch.cuda.get_device_name(device)})"
    return f"cpu ({torch.get_num_threads()} threads)"


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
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


def check_fits(what: str, n_bytes: float, device: torch.device) -> None:
    """Refuse at once what would otherwise end in the system killing the process."""
    if n_bytes > 1 << 28 and n_bytes > (free := free_bytes(device)):
        raise InputError(f"{what} needs {n_bytes / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free")


def batch_slices(count: int, bytes_each: int, device: torch.device) -> list[slice]:
    """Even runs of `count` items that fit the CPU's caches, or half the GPU's free memory."""
    if device.type == "cuda":
        size = free_bytes(device) // 2 // bytes_each
    else:
        size = torch.get_num_threads() * _CACHE_BYTES_PER_THREAD // bytes_each
    runs = -(-count // max(1, size))
    return [slice(run * count // runs, (run + 1) * count // runs) for run in range(runs)]
