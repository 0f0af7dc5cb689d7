import re
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent


def entry_points():
    """Triton functions that no other Triton function calls."""
    sources = {path.stem: path.read_text() for path in (ROOT / "kernels/cuda").glob("*.py")}
    everything = "".join(sources.values())
    return {
        f"kernels.cuda.{module}.{name}"
        for module, source in sources.items()
        for name in re.findall(r"@triton\.jit.*\ndef (\w+)", source)
        if not re.search(rf"(?<!def )(?<![\w.]){name}\(", source if name[0] == "_" else everything)
    }


def test_every_kernel_passes_interpreted_and_compiles(python, tmp_path):
    triton = pytest.importorskip("triton")
    if triton.__version__.startswith("3.6.") and np.lib.NumpyVersion(np.__version__) >= "2.5.0":
        pytest.skip("Triton 3.6's interpreter calls int() on arrays, which NumPy 2.5 refuses")
    log = str(tmp_path / "launches.jsonl")
    python(
        *("-m", "pytest", "-m", "triton", "-p", "tests.triton_harness", "-p", "no:cacheprovider"),
        *("--basetemp", tmp_path / "inner", "-x", "-q"),
        cwd=ROOT,
        TRITON_INTERPRET="1",
        GRAPHSWEEP_FORCE_TRITON="1",
        TRITON_LAUNCH_LOG=log,
        CUDA_VISIBLE_DEVICES="",
    )
    compiled = python("-m", "tests.triton_harness", log).stdout.split()
    assert set(compiled) == entry_points()
