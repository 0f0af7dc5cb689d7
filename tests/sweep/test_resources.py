import os

import pytest
import torch
from omegaconf import OmegaConf

from engine.errors import InputError
from engine.sweep import resources
from tests.sweep import toy


@pytest.fixture
def slurm_commands(tmp_path, monkeypatch):
    """A cluster with GPUs in one partition, as far as `sinfo` tells."""
    for name in ("sbatch", "sinfo"):
        (tmp_path / name).write_text("#!/bin/sh\necho 'main* (null)'; echo 'big gpu:h100:4(S:0)'\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.mark.parametrize(
    ("device", "given", "gres"),
    [
        ("auto", {}, None),
        ("auto", {"partition": "big"}, "gpu:1"),
        ("cpu", {"partition": "big"}, None),
        ("cuda", {}, "gpu:1"),
        ("cuda", {"gres": "gpu:a100:1"}, "gpu:a100:1"),
        ("cuda", {"gpus_per_node": 1}, None),
    ],
)
def test_slurm_jobs_ask_for_a_gpu_where_one_is_wanted(slurm_commands, device, given, gres):
    launcher = OmegaConf.create({"partition": None, "gres": None} | given)
    resources.request_slurm_gpu(launcher, {device})
    assert launcher.gres == gres


def test_no_slurm_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="sbatch is not on the PATH"):
        resources.request_slurm_gpu(OmegaConf.create(), {"cpu"})


@pytest.mark.parametrize(("device", "seen"), [("auto", ["5", "7", "5"]), ("cuda:1", ["5,7"] * 3)])
def test_local_jobs_take_the_visible_gpus_in_turn(monkeypatch, threads, device, seen):
    monkeypatch.setattr(os, "environ", {"CUDA_VISIBLE_DEVICES": "5,7"})
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr("engine.device.selection.gpu_fault", lambda index: None)
    threads(6)
    resources.share_this_machine(3, {device})
    assert os.environ["OMP_NUM_THREADS"] == "2"
    for number in range(3):
        resources.claim_local_gpu(number)
        assert os.environ["CUDA_VISIBLE_DEVICES"] == seen[number]


def test_sbatch_is_not_told_of_the_job_that_calls_it(command, monkeypatch, tmp_path):
    kept = {"SLURM_CONF": "/etc/other.conf", "SBATCH_ACCOUNT": "lab"}
    job = {"SLURM_JOB_ID": "7", "SLURM_MEM_PER_CPU": "9000", "SLURM_CPU_BIND": "mask_cpu:0x3"}
    for name, value in (kept | job).items():
        monkeypatch.setenv(name, value)
    for name in ("sbatch", "srun"):
        (tmp_path / name).write_text(f"#!/bin/sh\nenv > {tmp_path}/seen\nexit 1\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert "not submitted" in command(*toy.OVERRIDES, "launcher=slurm", "output_dir=out")
    seen = {line.partition("=")[0] for line in (tmp_path / "seen").read_text().splitlines()}
    assert seen & (kept | job).keys() == kept.keys()
