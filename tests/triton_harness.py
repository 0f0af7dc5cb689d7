"""Checks Triton kernels with no GPU, in two processes.

As a pytest plugin under TRITON_INTERPRET=1, it records every launch. As a script, it compiles
them for real GPUs, which the interpreter's process cannot do. That goes through Triton's own
launch path, so arguments are typed and specialised as they would be on a card.
"""

import importlib
import json
import os
import sys
from pathlib import Path

import torch

SHARED_BYTES = 99 << 10  # For one program, on the smallest supported cards (sm_86 and sm_89).


def pytest_configure():
    from triton.runtime.interpreter import InterpretedFunction

    run = InterpretedFunction.run

    def recording_run(self, *args, grid, warmup, **constants):
        launch = [self.fn.__module__, self.fn.__name__, args, constants]
        with open(os.environ["TRITON_LAUNCH_LOG"], "a") as log:
            print(json.dumps(launch, default=lambda tensor: str(tensor.dtype)[6:]), file=log)
        return run(self, *args, grid=grid, warmup=warmup, **constants)

    InterpretedFunction.run = recording_run


class Driver:
    """As much of one as compiling needs. Each architecture counts as a device."""

    def __init__(self, architecture):
        self.architecture = architecture

    def get_current_device(self):
        return self.architecture

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        from triton.backends.compiler import GPUTarget

        return GPUTarget("cuda", self.architecture, 32)


def traits(launch):
    """What can change a kernel's code: its pointers' types, and constants other than sizes."""
    module, name, args, constants = launch
    types = {(at, each) for at, each in enumerate(args) if each is None or isinstance(each, str)}
    settings = {each for each in constants.items() if each[0] != "D"}
    return {(module, name, trait) for trait in types | settings}


def covering(launches):
    """Compiling is slow, so take few launches that between them have every trait."""
    missing = set().union(*map(traits, launches))
    while missing:
        yield (best := max(launches, key=lambda launch: len(traits(launch) & missing)))
        missing -= traits(best)


def compile_launch(module, name, args, constants, architecture):
    from triton.runtime import driver

    driver.set_active(Driver(architecture))
    kernel = getattr(importlib.import_module(module), name)
    args = [getattr(torch, each) if isinstance(each, str) else each for each in args]
    built = kernel.warmup(*args, grid=(1,), **constants)
    assert built.asm["cubin"]
    assert built.metadata.shared <= SHARED_BYTES, f"{name} needs too much shared memory"
    # The interpreter cannot show TF32's rounding, and Triton may bring it in unasked.
    assert "tf32" not in built.asm["ptx"] or '"tf32"' in kernel.src, f"{name} uses TF32"
    return built


if __name__ == "__main__":
    lines = sorted(set(Path(sys.argv[1]).read_text().splitlines()))
    compiled = set()
    for module, name, *arguments in covering([json.loads(line) for line in lines]):
        # Every kernel for both, and its further variants for one.
        for architecture in (90,) if f"{module}.{name}" in compiled else (80, 90):
            compile_launch(module, name, *arguments, architecture)
        compiled.add(f"{module}.{name}")
    print(*compiled)
