"""A stand-in for a GPU, which holds the engine to CUDA's rules where there is none.

Its tensors live in host memory but say that they are on cuda:0. Like real ones they refuse
`.numpy()` and do not mix with host tensors. It lists the shapes that are copied to the host.
"""

import functools
import importlib
import inspect
import pkgutil
import sys
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

import kernels
from engine.device import support
from kernels.cuda import launch

GPU, HOST = torch.device("cuda", 0), torch.device("cpu")
# CUDA lets these take host tensors as well.
_CROSSING = {"copy_", "__getitem__", "__setitem__", "to", "cpu", "cuda"}
STATE = SimpleNamespace(copied=[], recordings=0, free_bytes=0)


class OnGpu(Tensor):
    device, is_cuda, is_cpu = GPU, True, False

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        return _call(func, args, kwargs or {})


class _Factories(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        return _call(func, args, kwargs or {})


def lifted(tree):
    def lift(tensor):
        with torch._C.DisableTorchFunction():
            return tensor if isinstance(tensor, OnGpu) else Tensor._make_subclass(OnGpu, tensor)

    return tree_map_only(Tensor, lift, tree)


def lowered(tree):
    with torch._C.DisableTorchFunction():
        return tree_map_only(OnGpu, lambda tensor: tensor.as_subclass(Tensor), tree)


def _call(func, args, kwargs):
    name = getattr(func, "__name__", "")
    tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, Tensor)]
    on_gpu = any(isinstance(each, OnGpu) for each in tensors)
    args, kwargs = list(args), dict(kwargs)
    if name in ("cpu", "cuda"):
        func, name, args = Tensor.to, "to", [args[0], name]
    target = None if name == "device" else kwargs.get("device")
    if target is not None:
        kwargs["device"] = HOST
    if name == "to" and len(args) > 1 and isinstance(args[1], str | torch.device):
        target, args[1] = args[1], HOST
    with torch._C.DisableTorchFunction():
        ends_on_gpu = on_gpu if target is None else torch.device(target).type == "cuda"
        if on_gpu:
            _check(name, args, kwargs, [t for t in tensors if not isinstance(t, OnGpu)], target)
        result = func(*args, **kwargs)
        if on_gpu and (not ends_on_gpu or name in ("numpy", "tolist")):
            STATE.copied.append(args[0].shape)
        if name == "copy_" or result is NotImplemented:
            return result
        if name == "to" and ends_on_gpu != on_gpu:
            result = result.clone()
        return lifted(result) if ends_on_gpu else lowered(result)


def _check(name, args, kwargs, on_host, target):
    if name == "__array__" or (name == "numpy" and not kwargs.get("force")):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")
    if name == "__getitem__" and not isinstance(args[0], OnGpu):
        raise RuntimeError("indices should be either on cpu or on the same device as the tensor")
    if name not in _CROSSING and any(each.ndim for each in on_host):
        raise RuntimeError(f"{name}: expected all tensors to be on the same device")


def _on_host(kernel):
    """`kernel`, given plain tensors."""

    @functools.wraps(kernel)
    def run(*args, **kwargs):
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, Tensor)]
        if not any(each.is_cuda for each in tensors):
            return kernel(*args, **kwargs)
        assert all(each.is_cuda for each in tensors), f"{kernel.__name__} got a host tensor"
        with torch._C.DisableTorchFunction():
            return lifted(kernel(*lowered(args), **lowered(kwargs)))

    return run


def _record(step, device):
    STATE.recordings += 1
    return step


@contextmanager
def pretending(interpreted=False):
    """Kernels run their CPU bodies or, if `interpreted`, their Triton ones."""
    STATE.copied, STATE.recordings, STATE.free_bytes = [], 0, 8 << 30
    answers = {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "get_device_name": lambda device: "pretend",
        "get_device_capability": lambda device: (9, 0),
        "mem_get_info": lambda device: (STATE.free_bytes,) * 2,
        "memory_reserved": lambda device: 0,
        "memory_allocated": lambda device: 0,
        "device_of": nullcontext,
        "synchronize": lambda *_: None,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, answer in answers.items():
            patch.setattr(torch.cuda, name, answer)
        patch.setattr(support, "_compiler_fault", lambda: None)
        patch.setattr(kernels.runtime, "_FORCE_TRITON", False)
        stand_ins = {kernels.device.record: _record}
        stand_ins |= {
            each: _on_host(each) for each in ([launch] if interpreted else two_bodied_kernels())
        }
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] in ("engine", "kernels"):
                for key, value in list(vars(module).items()):
                    if inspect.isfunction(value) and value in stand_ins:
                        patch.setattr(module, key, stand_ins[value])
        with _Factories():
            yield STATE


@functools.cache
def two_bodied_kernels():
    names = (each.name for each in pkgutil.walk_packages(kernels.__path__, "kernels."))
    modules = [importlib.import_module(name) for name in names if ".cuda" not in name]
    return {
        function
        for module in modules
        for _, function in inspect.getmembers(module, inspect.isfunction)
        if "triton_body" in function.__code__.co_names
    }
