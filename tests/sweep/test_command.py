import os
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import special

from tests.sweep import toy

EXAMPLES = Path(__file__).parents[2] / "examples"
CLIQUE = "+experiment=clique_rdpg"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "choose an experiment"),
        (["+experiment=clique"], "clique_rdpg"),
        ([CLIQUE, "replicats=3"], "replicats"),
        ([CLIQUE, "+replicats=3"], "not a setting"),
        ([CLIQUE, "methods=[ase,vage]"], "'vage'"),
        ([CLIQUE, "cliques=true"], "written full"),
        ([CLIQUE, "methods=[asé,gee]"], "methods=[asé,gee]; quote text"),
        ([CLIQUE, "budget=fast"], "full, quick"),
        ([CLIQUE, "n=20", "sizes=20"], "smaller than n"),
        ([CLIQUE, "seed=-1"], "seed=-1"),
        ([CLIQUE, "device=gpu"], "auto, cpu, cuda"),
        ([CLIQUE, f"device=cuda:{torch.cuda.device_count()}"], "CUDA GPUs"),
        ([CLIQUE, "shards=4"], "needs shard="),
        ([CLIQUE, "shards=4", "shard=4"], "count from 0"),
        ([CLIQUE, "study=os.system"], "not a subclass"),
        ([CLIQUE, "report_only=true"], "holds no run"),
        (["-m", CLIQUE, "coupling=shared,sharde"], "'sharde'"),
        (["-m", CLIQUE, "seed=0,1", "output_dir=out"], "seed: 0 there, 1 here"),
        ([CLIQUE, "launcher=local", "shards=2", "epochs=0"], "epochs=0"),
        ([CLIQUE, "launcher=local", "hydra.launcher.timeout_min=soon"], "'soon'"),
        (["-m", CLIQUE, "launcher=local", "hidden=0"], "hidden=0"),
    ],
)
def test_a_bad_option_fails_before_any_work(command, arguments, cause):
    message = command(*arguments)
    assert message.startswith("error: ")
    assert cause in message
    assert os.listdir() == []


def test_a_users_own_study_runs_from_config_dir(command):
    Path("configs").mkdir()  # The user's own folder of that name is not ours.
    assert command("--config-dir", EXAMPLES, "+experiment=giant_component", "output_dir=2027") == 0
    assert sorted(os.listdir()) == ["2027", "configs"]
    assert Path("2027/figures/share.pdf").read_bytes().startswith(b"%PDF")
    shares = toy.rows("2027").query("degree != 1").groupby("degree")["share"].mean()
    c = shares.index.to_numpy()
    # Erdős and Rényi: the share s solves s = 1 − exp(−c s).
    np.testing.assert_allclose(shares, 1 + special.lambertw(-c * np.exp(-c)).real / c, atol=0.01)


@pytest.mark.parametrize("folder", ["données", "結果/run (2)"])
def test_a_folders_name_needs_no_quotes_for_hydra(command, folder):
    assert command(*toy.OVERRIDES, f"output_dir={folder}") == 0
    toy.assert_whole(folder)


def test_the_docs_show_the_example_as_it_is():
    page = (EXAMPLES.parent / "docs/extending.md").read_text()
    for name in ("giant_component.py", "experiment/giant_component.yaml"):
        assert (EXAMPLES / name).read_text() in page


def test_a_multirun_goes_on_past_failed_cells_and_exits_non_zero(command):
    swept = "seed=0,1", "output_dir=out${hydra:job.num}"
    assert "cells failed" in command("-m", *toy.OVERRIDES, *swept, "fits=0", "replicates=1")
    assert all(Path(f"out{seed}/failures.log").exists() for seed in (0, 1))
    assert command("-m", *toy.OVERRIDES, *swept) == 0
    assert sorted(os.listdir()) == ["attempts.log", "out0", "out1"]
    for seed in (0, 1):
        toy.assert_whole(f"out{seed}", seed=seed)


def test_the_local_launcher_runs_the_chosen_shards_and_merges_them(command, capsys):
    toy.run("out", shards=4, shard=0)
    options = "launcher=local", "shards=4", "shard=range(2,4)", "output_dir=out"
    capsys.readouterr()
    assert command("-m", *toy.OVERRIDES, *options) == 0
    assert "Unfinished shards, of 4: 1." in capsys.readouterr().out
    assert "Unfinished shards, of 4: 1." in Path("out/report.html").read_text()
    assert len(list(Path("out/logs").rglob("*_log.out"))) == 2
    toy.run("out", shards=4, shard=1)
    toy.assert_whole("out")
