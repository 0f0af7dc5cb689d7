"""Choosing a device, and fitting work to its memory."""

import re
import sys
import warnings
from typing import TYPE_CHECKING

from engine._kernels import thread_count
from engine.device.memory import free_host_bytes
from engine.device.support import gpu_fault, has_cuda_driver
from engine.errors import DeviceWarning, InputError

if TYPE_CHECKING:
    import torch

# Reaching a GPU costs about 1.5 s to import torch and up to 0.5 s in the first call. Even after
# that, an H100 lost to 16 cores on calls that took them from 0.02 to 1.5 s (docs/performance.md).
# The choice ignores whether the card is already in use, so that a call always picks one device.
GPU_WORTH_SECONDS = 2.0
_CACHE_BYTES_PER_THREAD = 8 << 20


def check_device_name(device: "str | torch.device") -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9][0-9]?))?", str(device)):
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {device!r}")
    return str(device)


def choose_gpu(
    device: "str | torch.device", *, cpu_seconds: float | None = None
) -> "torch.device | None":
    """The GPU to use, or None for the host. torch is imported only if a GPU may be used.

    `cpu_seconds` is a rough estimate of the time that the host would take, on the threads it has.
    Below `GPU_WORTH_SECONDS`, "auto" stays on the host. Leave it out for input that is on a GPU.
    """
    name = check_device_name(device)
    if name != "auto":
        return None if name == "cpu" else _named_gpu(name)
    if cpu_seconds is not None and cpu_seconds < GPU_WORTH_SECONDS:
        return None
    return _first_usable_gpu() if "torch" in sys.modules or has_cuda_driver() else None


def resolve_device(device: "str | torch.device") -> "torch.device":
    """As `choose_gpu`, for work that needs torch on the host too."""
    import torch

    return choose_gpu(device) or torch.device("cpu")


def _named_gpu(name: str) -> "torch.device":
    import torch

    gpu, advice = torch.device(name), "use device=cpu or device=auto"
    if (gpu.index or 0) >= (count := torch.cuda.device_count()):
        raise InputError(
            f"device={name}, but torch {torch.__version__} sees {count} CUDA GPUs; {advice}"
        )
    if fault := gpu_fault(gpu.index):
        raise InputError(f"device={name} cannot be used ({fault}); {advice}")
    return gpu


def _first_usable_gpu() -> "torch.device | None":
    import torch

    if not torch.cuda.is_available():
        return None
    if not (fault := gpu_fault(None)):  # torch's current device.
        return torch.device("cuda")
    for index in range(torch.cuda.device_count()):
        if not gpu_fault(index):
            return torch.device("cuda", index)
    warnings.warn(f"running on the CPU: {fault}", DeviceWarning, stacklevel=1)
    return None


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
    return free_host_bytes()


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
