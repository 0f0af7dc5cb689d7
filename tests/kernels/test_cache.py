import errno
import importlib
import shutil
import sys
from pathlib import Path

import numba
import pytest

import kernels

KERNEL = """
from . import outer
from .runtime import jit

@jit
def shifted(x):
    return x + outer.shift()
"""
OUTER = """
from .deep.inner import (
    STEP,
)
from .runtime import inline

@inline
def shift():
    return STEP
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A kernel that inlines a helper, which reads a constant from a third file."""
    folder = tmp_path / "trial"
    (folder / "deep").mkdir(parents=True)
    for name in ("runtime.py", "cache.py"):
        shutil.copy(Path(kernels.__file__).with_name(name), folder)
    files = {"kernel": KERNEL, "outer": OUTER, "deep/inner": "STEP = 1", "__init__": ""}
    for name, text in (files | {"threads": "thread_count = limited_to = None"}).items():
        (folder / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    return folder


def imported():
    """The kernel, as a new process would find it."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "trial"]:
        del sys.modules[name]
    return importlib.import_module("trial.kernel").shifted


def outcome(x=1):
    kernel = imported()
    return kernel(x), "loaded" if kernel._cache_hits else "compiled"


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:],
    ],
    ids=["empty", "truncated", "flipped"],
)
def test_damage_costs_one_recompile(package, damage):
    assert outcome() == (2, "compiled")
    (path,) = package.rglob("*.kernel")
    path.write_bytes(damage(path.read_bytes()))
    assert [outcome(), outcome()] == [(2, "compiled"), (2, "loaded")]


def test_only_a_change_in_what_a_kernel_imports_recompiles_it(package):
    outcome()
    (package / "unrelated.py").write_text("STEP = 3")
    assert outcome() == (2, "loaded")
    (package / "deep/inner.py").write_text("STEP = 5")
    assert outcome() == (6, "compiled")


def test_a_change_in_an_arguments_class_recompiles(package):
    (package / "kernel.py").write_text(KERNEL.replace("x + outer.shift()", "x[0].first"))
    for fields, expected in ("first second", 1), ("second first", 2):
        record = f"import collections\nPair = collections.namedtuple('Pair', '{fields}')"
        (package / "record.py").write_text(record)
        for hits in range(2):
            kernel = imported()
            assert kernel((importlib.import_module("trial.record").Pair(1, 2),)) == expected
            assert len(kernel._cache_hits) == hits


def test_a_process_that_outlives_an_upgrade_leaves_no_stale_code(package):
    old = imported()
    (package / "deep/inner.py").write_text("STEP = 5")
    assert old(1) == 2
    assert outcome() == (6, "compiled")


def test_no_signature_is_given_anothers_code(package):
    first, second = imported(), imported()
    assert (first(1), second(0.5)) == (2, 1.5)
    assert [outcome(1), outcome(0.5)] == [(2, "loaded"), (1.5, "loaded")]
    one, other = package.rglob("*.kernel")
    contents = one.read_bytes(), other.read_bytes()
    one.write_bytes(contents[1])
    other.write_bytes(contents[0])
    assert [outcome(1), outcome(0.5)] == [(2, "compiled"), (1.5, "compiled")]


def test_a_full_disk_costs_a_recompile(package, monkeypatch):
    def fail(path, data):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fail)
    assert [outcome(), outcome()] == [(2, "compiled")] * 2


def test_the_compiler_is_imported_only_for_code_that_links_to_it(package, python):
    hashing = "\n@jit\ndef hashed(x):\n    return hash('abc'[:x])\n"
    (package / "kernel.py").write_text(KERNEL + hashing)
    imported()(1)
    sys.modules["trial.kernel"].hashed(2)
    script = """
import sys
from trial.kernel import hashed, shifted
assert shifted(1) == 2 and "numba.np.linalg" not in sys.modules
assert hashed(2) == hash("ab") and hashed._cache_hits
"""
    python("-c", script, NUMBA_CACHE_DIR="")
