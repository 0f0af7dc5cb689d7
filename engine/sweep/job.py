"""One Hydra job: a whole run, or one shard of it, here or on a cluster node.

Imports are late, so that --help and a mistyped override do not wait for torch.
"""

import gc
import os
import sys
from typing import TYPE_CHECKING, Any

from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException, ValidationError

from engine.errors import InputError

if TYPE_CHECKING:
    from engine.studies import Study
    from engine.sweep.options import Options


SCRATCH_VARIABLE = "GRAPHSWEEP_SCRATCH"  # config.yaml has Hydra put its own files there.


class Unfinished(Exception):
    """Some cells were not done. Not SystemExit, after which submitit would wait for a result."""


USER_ERRORS = InputError, OSError, Unfinished, HydraException, OmegaConfBaseException


def describe_error(error: Exception) -> str:
    if isinstance(error, OverrideParseException):
        example = '''"key=['first value','second']"'''
        return f"error: cannot read {error.override}; quote text for Hydra too, as in {example}"
    # Hydra wraps a bad launcher value in an error that does not say what was wrong with it.
    cause = error.__cause__ if isinstance(error.__cause__, ValidationError) else ""
    return f"error: {str(error).partition('Config search path:')[0].strip()}\n{cause}".strip()


def plan_job(config: DictConfig, runtime: Any) -> tuple["Study", "Options"]:
    """`runtime` is Hydra's record of where the config came from."""
    from engine.sweep.options import parse_config, resolve_config

    # A user's study may lie beside its YAML file.
    folders = [each.path for each in runtime.config_sources if each.provider == "command-line"]
    sys.path += [folder for folder in folders if folder not in sys.path]
    name = runtime.choices.get("experiment", "sweep")
    return parse_config({"name": name, **resolve_config(config)})


def run_job(config: DictConfig) -> None:
    from engine._kernels import thread_count
    from engine.processes import limit_threads
    from engine.sweep.runner import INTERRUPTED, run_study

    if "OMP_NUM_THREADS" not in os.environ:  # The libraries' defaults ignore quotas and Slurm.
        limit_threads(thread_count())
    gc.freeze()  # Or each collection searches all that torch and pandas have imported.
    settings = HydraConfig.get()
    try:
        status = run_study(*plan_job(config, settings.runtime))
        if status == INTERRUPTED:
            raise KeyboardInterrupt
        if status:
            raise Unfinished("some cells failed; the same command tries them again")
    except USER_ERRORS as error:
        if settings.mode == RunMode.MULTIRUN:
            raise  # Hydra runs the other jobs, and then says which this was.
        sys.exit(describe_error(error))
