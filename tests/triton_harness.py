"""Checks Triton kernels with no GPU, in two processes.

As a pytest plugin under TRITON_INTERPRET=1, it records every launch. As a script, it compiles
each recorded signature for real GPUs, which the interpreter's process cannot do.
"""

import importlib
import json
import os
import sys
from pathlib import Path

import torch

_TYPES = {"float32": "fp32", "float64": "fp64", "bool": "u1"}


def _describe(value):
    """An argument's Triton type, or a one-item list for what Triton treats as a constant."""
    if isinstance(value, torch.Tensor):
        name = str(value.dtype).removeprefix("torch.")
        return "*" + _TYPES.get(name, name.replace("uint", "u").replace("int", "i"))
    if isinstance(value, float):
        return "fp32"
    if isinstance(value, bool):
        return "u1"
    if value is None or value == 1:
        return [value]
    return "i32" if abs(value) < 2**31 else "i64"


def pytest_configure():
    from triton.runtime.interpreter import InterpretedFunction

    run = InterpretedFunction.run

    def recording_run(self, *args, grid, warmup, **constants):
        arguments = dict(zip(self.arg_names, map(_describe, args), strict=False))
        arguments |= {name: [value] for name, value in constants.items() if name in self.arg_names}
        with open(os.environ["TRITON_LAUNCH_LOG"], "a") as log:
            print(json.dumps([self.fn.__module__, self.fn.__name__, arguments]), file=log)
        return run(self, *args, grid=grid, warmup=warmup, **constants)

    InterpretedFunction.run = recording_run


def compile_launches(log):
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    seen = {}
    for module, name, arguments in map(json.loads, Path(log).read_text().splitlines()):
        # Compiling is slow, so take a launch only if it gives some argument a new type or value.
        traits = {(key, str(kind)) for key, kind in arguments.items()}
        if traits <= seen.setdefault((module, name), set()):
            continue
        seen[module, name] |= traits
        kernel = getattr(importlib.import_module(module), name)
        constants = {key: kind[0] for key, kind in arguments.items() if isinstance(kind, list)}
        signature = {
            key: "constexpr" if key in constants else arguments[key] for key in kernel.arg_names
        }
        for architecture in (80, 90):
            source = ASTSource(kernel, signature, constants)
            built = triton.compile(source, GPUTarget("cuda", architecture, 32))
            assert built.asm["cubin"]
            # The interpreter cannot show TF32's rounding, and Triton may bring it in unasked.
            assert "tf32" not in built.asm["ptx"] or '"tf32"' in kernel.src, f"{name} uses TF32"
        print(f"{module}.{name}")


if __name__ == "__main__":
    compile_launches(sys.argv[1])
