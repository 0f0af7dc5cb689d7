import shutil
import sys
import sysconfig

import pytest
import torch

from engine.device.selection import GPU_WORTH_SECONDS, choose_gpu, resolve_device
from engine.errors import DeviceWarning, InputError

T4, H100 = ("Tesla T4", (7, 5)), ("H100", (9, 0))


@pytest.fixture
def cards(monkeypatch, tmp_path):
    """Makes torch report these cards, on a machine that has all that Triton needs."""
    pytest.importorskip("triton")
    (tmp_path / "Python.h").touch()
    monkeypatch.setitem(sysconfig.get_config_vars(), "INCLUDEPY", str(tmp_path))
    monkeypatch.setenv("CC", "cc")

    def install(*found):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(found))
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda i: found[i or 0][0])
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda i: found[i or 0][1])

    return install


@pytest.mark.parametrize("reason", ["T4 has.*7.5", "need Triton", "compiler", "Python.h", "fork"])
def test_an_unusable_card_gives_the_cpu_or_an_error(cards, monkeypatch, tmp_path, reason):
    cards(T4 if "T4" in reason else H100)
    if reason == "need Triton":
        monkeypatch.setitem(sys.modules, "triton", None)
    elif reason == "compiler":
        monkeypatch.delenv("CC")
        monkeypatch.setattr(shutil, "which", lambda name: None)
    elif reason == "Python.h":
        (tmp_path / "Python.h").unlink()
    elif reason == "fork":
        monkeypatch.setattr(torch.cuda, "_is_in_bad_fork", lambda: True)
    with pytest.warns(DeviceWarning, match=f"on the CPU.*{reason}"):
        assert resolve_device("auto").type == "cpu"
    with pytest.raises(InputError, match=f"{reason}.*device=cpu"):
        choose_gpu("cuda")


def test_an_old_card_is_passed_over_for_a_new_one(cards):
    cards(T4, H100)
    assert choose_gpu("auto") == choose_gpu("cuda:1") == torch.device("cuda:1")


def test_only_auto_keeps_small_work_on_the_host(cards):
    cards(H100)
    assert choose_gpu("auto", cpu_seconds=GPU_WORTH_SECONDS / 2) is None
    assert choose_gpu("auto", cpu_seconds=GPU_WORTH_SECONDS * 2).type == "cuda"
    assert choose_gpu("auto").type == choose_gpu("cuda", cpu_seconds=0).type == "cuda"


def test_small_work_imports_no_torch_even_beside_a_driver(python):
    script = """
import sys
from engine.device import selection
selection.has_cuda_driver = lambda: True
assert selection.choose_gpu("auto", cpu_seconds=0.1) is None and "torch" not in sys.modules
"""
    python("-c", script)
