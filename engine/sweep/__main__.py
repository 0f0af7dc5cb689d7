"""The Hydra entry point."""

import os
import signal
import sys
import tempfile
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from engine._configs import FOLDER
from engine.errors import InputError


def _resolved(config: DictConfig) -> dict[str, Any]:
    if config.get("study") is None:
        names = ", ".join(sorted(path.stem for path in (FOLDER / "experiment").glob("*.yaml")))
        raise InputError(f"choose an experiment with +experiment=NAME, from {names}")
    budgets = list(config.get("budgets", ["full", "quick"]))
    if config.budget not in budgets:
        raise InputError(f"budget must be one of {', '.join(budgets)}, not {config.budget!r}")
    try:
        values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise InputError(str(error)) from None
    return {key: value for key, value in values.items() if key not in ("budget", "budgets")}


@hydra.main(config_path=str(FOLDER), config_name="config", version_base=None)
def sweep(config: DictConfig) -> None:
    try:
        values = _resolved(config)
        from engine.sweep.options import parse_config
        from engine.sweep.runner import run_study

        name = HydraConfig.get().runtime.choices.get("experiment", "sweep")
        status = run_study(*parse_config({"name": name, **values}))
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    if status:
        sys.exit(status)


if __name__ == "__main__":
    # Slurm and `kill` ask with SIGTERM; stop as tidily as for Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A multirun always writes its own config somewhere.
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GRAPHSWEEP_SCRATCH"] = scratch
        sweep()
