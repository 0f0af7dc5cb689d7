"""What the submitting process does before and after a launcher's jobs."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from omegaconf import DictConfig
from submitit.core.utils import FailedSubmissionError, UncompletedJobError

from engine.errors import InputError
from engine.studies import Cell, Study
from engine.sweep.batching import split_into_shards
from engine.sweep.identity import Identity
from engine.sweep.job import SCRATCH_VARIABLE, Unfinished
from engine.sweep.options import Options, saved_config
from engine.sweep.outputs import write_outputs
from engine.sweep.progress import watching
from engine.sweep.resources import outside_allocation, request_slurm_gpu, share_this_machine
from engine.sweep.runner import announce, checked_store
from engine.sweep.store import Store


class Run(NamedTuple):
    """The jobs that share a folder."""

    study: Study
    store: Store
    jobs: list[Options]

    def waiting(self) -> list[Cell]:
        shards = split_into_shards(self.study.cells(), self.jobs[0].shards)
        finished, chosen = self.store.finished(), {job.shard or 0 for job in self.jobs}
        cells = (cell for number, shard in enumerate(shards) if number in chosen for cell in shard)
        return [cell for cell in cells if cell.name not in finished]


def check_jobs(jobs: Sequence[tuple[Study, Options]]) -> list[Run]:
    """Also fetches any datasets, while there is a network: cluster nodes often have none."""
    runs: dict[str, Run] = {}
    owners: dict[Path, Identity] = {}
    for study, options in jobs:
        key = repr(saved_config(study, options))
        if key not in runs:
            store, identity = checked_store(study, options), Identity.of(options.name, study)
            owner = owners.setdefault(store.folder.resolve(), identity)
            if differences := identity.differences(owner.record()):
                advice = f"jobs with different settings cannot share output_dir={store.folder}"
                raise InputError("\n  ".join([advice, *differences]))
            runs[key] = Run(study, store, [])
        runs[key].jobs.append(options)
    return list(runs.values())


@contextmanager
def submitting(runs: Sequence[Run], launcher: DictConfig) -> Iterator[None]:
    """Make the folders and size the jobs; on leaving, merge whatever the jobs have stored."""
    if not runs:
        raise InputError("a launcher needs at least one job, and a list of values for each sweep")
    jobs = [job for run in runs for job in run.jobs]
    devices, on_slurm = {job.device for job in jobs}, "Slurm" in launcher._target_
    share = (
        request_slurm_gpu(launcher, devices) if on_slurm else share_this_machine(len(jobs), devices)
    )
    for study, store, (options, *_) in runs:
        store.open(Identity.of(options.name, study), saved_config(study, options))
    # Nodes must see the launcher's files, and they see the results folder.
    logs = runs[0].store.folder / "logs" / time.strftime("%Y-%m-%d_%H-%M-%S")
    os.environ[SCRATCH_VARIABLE] = str(logs.resolve())
    print(f"Starting {len(jobs)} jobs, {share}. Logs: {logs}", flush=True)
    try:
        work = [(run.store, run.waiting()) for run in runs]
        with outside_allocation() if on_slurm else nullcontext(), watching(work):
            yield
    except (FailedSubmissionError, UncompletedJobError) as error:
        if not str(error).startswith("Job "):  # submitit has one type for sbatch and for a job.
            raise InputError(f"the jobs were not submitted: {error}") from None
        job = str(error).partition(" (task")[0]
        advice = "Any other jobs go on, and the same command runs what is missing"
        raise Unfinished(f"{job} ended early; its log is in {logs}. {advice}") from None
    except KeyboardInterrupt:
        if on_slurm:
            print("The jobs go on, and will write the report; scancel stops them.", file=sys.stderr)
        raise
    finally:
        for study, store, (options, *_) in runs:
            write_outputs(study, options.shards, store, only_if_stale=True)
            announce(study, options.shards, store)
