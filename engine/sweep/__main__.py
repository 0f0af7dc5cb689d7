"""The Hydra entry point."""

import os
import signal
import sys
import tempfile

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from engine._configs import FOLDER
from engine.errors import InputError


@hydra.main(config_path=str(FOLDER), config_name="config", version_base=None)
def sweep(config: DictConfig) -> None:
    try:
        # Late, so that --help and a mistyped override do not wait for torch.
        from engine.sweep.options import parse_config, resolve_config
        from engine.sweep.runner import run_study

        name = HydraConfig.get().runtime.choices.get("experiment", "sweep")
        status = run_study(*parse_config({"name": name, **resolve_config(config)}))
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
