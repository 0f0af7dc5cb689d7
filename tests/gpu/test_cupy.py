"""CuPy's input, output and sparse product. With no GPU, a stand-in checks our side of them."""

import importlib.machinery
import sys
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest
import torch
from scipy import sparse

import engine
from kernels.device import product
from tests.graphs import random_graph
from tests.kernels.device.test_product import check
from tests.pretend_gpu import lifted, lowered


class Array:
    __module__ = "cupy"

    def __init__(self, values):
        self.values = values
        self.shape, self.ndim, self.strides = values.shape, values.ndim, values.strides

    T = property(lambda self: Array(self.values.T))

    def get(self):
        return self.values.copy()


class Matrix:
    __module__ = "cupyx"

    def __init__(self, source, shape=None):
        parts = tuple(each.values for each in source) if shape else source.values
        self.values = sparse.csr_array(parts, shape)
        self.values.check_format()
        self.shape, self.ndim = self.values.shape, 2

    def tocoo(self):
        listed = self.values.tocoo()
        return SimpleNamespace(
            **{key: Array(getattr(listed, key)) for key in ("row", "col", "data")}
        )


def spmm(a, b, c, transb):
    assert b.values.flags.f_contiguous
    assert c.values.flags.f_contiguous
    assert a.values.dtype == b.values.dtype == c.values.dtype  # Or CuPy would write to a copy.
    c.values[:] = a.values @ (b.values.T if transb else b.values)
    return c


@pytest.fixture
def cupy(request, monkeypatch):
    if torch.cuda.is_available():
        pytest.importorskip("cupyx.scipy.sparse")
        return sys.modules["cupy"]
    request.getfixturevalue("pretend")

    def from_dlpack(tensor):
        assert tensor.is_cuda
        return Array(lowered(tensor).numpy())

    inner = SimpleNamespace(csr_matrix=Matrix)
    contents = {
        "cupy": {"asarray": Array, "ndarray": Array, "from_dlpack": from_dlpack},
        "cupyx": {"cusparse": SimpleNamespace(spmm=spmm)},
        "cupyx.scipy": {"sparse": inner},
        "cupyx.scipy.sparse": vars(inner),
    }
    for name, members in contents.items():
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
        vars(sys.modules[name]).update(members, __spec__=importlib.machinery.ModuleSpec(name, None))
    monkeypatch.setattr(torch, "from_dlpack", lambda array: lifted(torch.from_numpy(array.values)))
    return sys.modules["cupy"]


@pytest.mark.parametrize("stored", ["dense", "sparse"])
def test_cupy_in_gives_cupy_out_with_no_host_copy(cupy, stored):
    dense = random_graph(120, weighted=True)
    source = cupy.asarray(dense)
    source = source if stored == "dense" else sys.modules["cupyx.scipy.sparse"].csr_matrix(source)
    assert engine.Graph(source).on_gpu is not None
    labels = np.arange(120) % 3
    found = engine.gee(source, labels).positions
    assert isinstance(found, cupy.ndarray)
    np.testing.assert_allclose(found.get(), dense @ np.eye(3)[labels] / 40)
    assert isinstance(engine.procrustes(found, found).rotation, cupy.ndarray)
    entropies = engine.structural_entropy(dense, cupy.asarray(labels[None]))
    assert entropies.get() == pytest.approx([engine.structural_entropy(dense, labels)])


@pytest.mark.parametrize("with_terms", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_cusparse_matches_the_dense_product(cupy, dtype, with_terms, monkeypatch):
    cusparse, calls = importlib.import_module("kernels.cuda.cusparse"), []
    multiply = cusparse._multiply
    monkeypatch.setattr(cusparse, "_multiply", lambda *each: calls.append(1) or multiply(*each))
    monkeypatch.setattr(product, "CUSPARSE_NODES", 40)
    kernel = getattr(product.sparse_product, "__wrapped__", product.sparse_product)
    monkeypatch.setattr("kernels.device.sparse_product", kernel)  # Past the pretend GPU's stand-in.
    check("csr", 45, 8, dtype, "cuda", with_terms)
    assert len(calls) == 2
