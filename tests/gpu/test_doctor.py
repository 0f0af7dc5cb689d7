import json
import os
import sys

import pytest
import torch

from engine import diagnosis
from engine.cli.main import main
from tests.pretend_gpu import pretending, two_bodied_kernels


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(diagnosis.kernels.device, "CUSPARSE_NODES", 40)


def test_it_names_the_device_and_reaches_every_kernel(capsys, small, gpu):
    called = set()
    sys.setprofile(lambda frame, *_: called.add((frame.f_code.co_filename, frame.f_code.co_name)))
    try:
        assert main(["doctor", "--json"]) == 0
    finally:
        sys.setprofile(None)
    facts = json.loads(capsys.readouterr().out)
    assert torch.cuda.get_device_name("cuda") in facts["device"]
    assert all(each["difference"] is not None for each in facts["checks"])
    assert len(two_bodied_kernels()) > 10
    for kernel in two_bodied_kernels():
        assert (kernel.__code__.co_filename, kernel.__name__) in called


def test_on_the_cpu_it_does_not_claim_to_have_checked_a_gpu(capsys, small):
    assert main(["doctor", "--device", "cpu"]) == 0
    assert "No GPU kernel was checked" in capsys.readouterr().out


def test_a_wrong_or_broken_kernel_fails_it(capsys, monkeypatch, small, pretend):
    inner, decode = diagnosis.kernels.device.inner, diagnosis.kernels.embedding.decode

    def broken(words, *arguments):
        if words.is_cuda:
            raise RuntimeError("no C compiler")
        return decode(words, *arguments)

    monkeypatch.setattr(
        diagnosis.kernels.device, "inner", lambda a, b: inner(a, b) * (1.001 if a.is_cuda else 1)
    )
    monkeypatch.setattr(diagnosis.kernels.embedding, "decode", broken)
    assert main(["doctor"]) == 1
    printed = capsys.readouterr().out
    assert "FAILED: differs from its CPU body by 1.0e-03" in printed
    assert "FAILED: RuntimeError: no C compiler" in printed
    assert "5 of 19 checks failed" in printed


@pytest.mark.triton
@pytest.mark.skipif("TRITON_INTERPRET" not in os.environ, reason="tests/test_triton.py runs it")
def test_the_interpreted_triton_bodies_pass_it():
    names = [
        name for name in diagnosis.CHECKS if name not in ("large sparse product", "VGAE epochs")
    ]
    with pretending(interpreted=True):
        findings = [diagnosis.check_kernel(name, torch.device("cuda"), 33) for name in names]
    assert [each for each in findings if each.fault] == []
