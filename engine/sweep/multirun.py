"""Hydra's hooks around a multirun. Loaded for every run, so the imports that take time are late."""

import itertools
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf, open_dict, read_write

from engine.sweep.job import USER_ERRORS, describe_error, plan_job
from engine.sweep.resources import claim_local_gpu

if TYPE_CHECKING:
    from engine.studies import Study
    from engine.sweep.options import Options

# The entry point unwinds this; Hydra skips `on_multirun_end` once a job has failed.
AFTERWARDS = ExitStack()


class Multirun(Callback):
    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        """Check every job before the first one starts, or waits in a cluster's queue."""
        from engine.sweep.submission import check_jobs, submitting

        try:
            runs = check_jobs(list(_jobs(config)))
            if "submitit" in config.hydra.launcher._target_:
                AFTERWARDS.enter_context(submitting(runs, config.hydra.launcher))
        except USER_ERRORS as error:
            sys.exit(describe_error(error))  # Hydra turns any exception here into a warning.

    def on_job_start(self, config: DictConfig, **_: Any) -> None:
        claim_local_gpu(config.hydra.job.get("num", 0))


def _jobs(config: DictConfig) -> Iterator[tuple["Study", "Options"]]:
    """Every combination of the swept values, as Hydra's basic sweeper will make them."""
    swept = config.hydra.sweeper.get("params") or {}
    given: Any = OmegaConf.to_container(config.hydra.overrides.task)
    choices = {}
    parser = OverridesParser.create(GlobalHydra.instance().config_loader())
    for override in parser.parse_overrides([*(f"{k}={v}" for k, v in swept.items()), *given]):
        key = override.get_key_element()
        if override.is_discrete_sweep():
            choices[key] = [f"{key}={value}" for value in override.sweep_string_iterator()]
        elif override.is_sweep_override():
            return  # Another sweeper picks values from this range as it goes.
        else:
            choices[key] = [str(override.input_line)]
    for number, overrides in enumerate(itertools.product(*choices.values())):
        job = hydra.compose(config.hydra.job.config_name, list(overrides), return_hydra_config=True)
        with read_write(job.hydra), open_dict(job):
            job.hydra.job.num = number
            HydraConfig.instance().set_config(job)
            runtime = job.pop("hydra").runtime
        yield plan_job(job, runtime)
