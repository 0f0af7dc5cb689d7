"""Whether the kernels can run on a GPU, and if not, why."""

import ctypes
import functools
import importlib.util
import os
import shutil
import sysconfig
from pathlib import Path

_OLDEST_CAPABILITY = (8, 0)  # The products use the integer tensor cores of Ampere and later.


@functools.cache
def has_cuda_driver() -> bool:
    """Tells, without importing torch, whether there can be a GPU."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True


def gpu_fault(index: int | None) -> str | None:
    """Why the kernels cannot use a GPU that torch sees, or None if they can."""
    import torch

    if torch.cuda._is_in_bad_fork():
        return "CUDA does not work in a forked process; start workers with the spawn method"
    if torch.version.hip:
        return "the kernels are written for NVIDIA cards, and this torch is built for ROCm"
    if (capability := torch.cuda.get_device_capability(index)) < _OLDEST_CAPABILITY:
        has, needed = ("{}.{}".format(*each) for each in (capability, _OLDEST_CAPABILITY))
        name = torch.cuda.get_device_name(index)
        return f"the {name} has compute capability {has}, and the kernels need {needed} or later"
    return _compiler_fault()


def _compiler_fault() -> str | None:
    """Triton builds a C extension for its launcher, and looks for the means as this does."""
    if importlib.util.find_spec("triton") is None:
        return "the GPU kernels need Triton, which is not installed"
    if not (os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")):
        return "Triton needs a C compiler; install gcc or clang, or set CC"
    if not Path(sysconfig.get_config_var("INCLUDEPY"), "Python.h").exists():
        return "Triton needs Python's headers (Python.h); install python3-dev or its like"
    return None
