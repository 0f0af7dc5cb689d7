"""The sweep's entry point, without a new process."""

import hydra

from engine._configs import FOLDER
from engine.sweep.options import parse_config, resolve_config
from engine.sweep.runner import run_study


def configure(experiment, *overrides):
    with hydra.initialize_config_dir(str(FOLDER), version_base=None):
        config = hydra.compose("config", [f"+experiment={experiment}", *overrides])
    return parse_config({"name": experiment, **resolve_config(config)})


def run_sweep(experiment, folder, *overrides):
    return run_study(*configure(experiment, f"output_dir='{folder}'", "workers=1", *overrides))
