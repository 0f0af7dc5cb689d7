"""Run whichever of a study's cells its folder lacks. Knows no particular study."""

import sys
from collections.abc import Sequence
from contextlib import closing

import torch

from engine.device.selection import check_fits, describe_device, resolve_device
from engine.errors import InputError
from engine.studies import Cell, Study
from engine.sweep.batching import Queue, split_into_shards
from engine.sweep.identity import Identity
from engine.sweep.options import Options, saved_config
from engine.sweep.outputs import describe_missing_shards, write_outputs
from engine.sweep.progress import Progress
from engine.sweep.store import Store
from engine.sweep.workers import Failure, run_batches, worker_count

FAILED, INTERRUPTED = 1, 130


def checked_store(study: Study, options: Options) -> Store:
    """The run's folder, after every check that needs no device. Writes nothing."""
    cells = study.cells()
    if len({cell.name for cell in cells}) < max(1, len(cells)):
        raise InputError(f"{options.study} must have at least one cell, and no two with one key")
    identity = Identity.of(options.name, study, with_data=not options.report_only)
    store = Store(options.output_dir or identity.default_folder())
    store.check(identity, read_only=options.report_only)
    return store


def run_study(study: Study, options: Options) -> int:
    """Returns the exit status: 0, `FAILED` or `INTERRUPTED`."""
    device = resolve_device(options.device)
    store, cells = checked_store(study, options), study.cells()
    share = ""
    if options.shard is not None and options.shards > 1:
        cells = split_into_shards(cells, options.shards)[options.shard]
        share = f"shard {options.shard} of {options.shards}: "
    finished = store.finished()
    waiting = [cell for cell in cells if cell.name not in finished]
    done = len(cells) - len(waiting)
    if not options.report_only:
        for cell in waiting:
            check_fits(f"the cell {cell.name}", cell.n_bytes, device)
        store.open(Identity.of(options.name, study), saved_config(study, options))
        store.note_environment(describe_device(device))
    print(f"{options.name} on {describe_device(device)}, in {store.folder}")
    print(f"{share}{len(cells)} cells, {done} already done", flush=True)
    if len(finished) > done and not share:
        print(f"The outputs also keep {len(finished) - done} further cells from an earlier run.")

    status, failures = 0, dict[str, Failure]()
    try:
        if waiting and not options.report_only:
            _run_cells(study, options, store, waiting, device, failures)
    except KeyboardInterrupt:
        status = INTERRUPTED
        print("Interrupted; the same command resumes. Reporting what is done.", file=sys.stderr)
    except OSError as error:
        advice = f"The finished batches in {store.folder} are safe, and the same command resumes"
        raise OSError(f"{error}. {advice}") from error
    for name, failure in failures.items():
        print(f"failed: {name}: {failure.cause}", file=sys.stderr)
    # Shards end at about the same time, and one of them can report for all.
    write_outputs(study, options.shards, store, only_if_stale=bool(share))
    announce(study, options.shards, store)
    return status or (FAILED if failures else 0)


def announce(study: Study, shards: int, store: Store) -> None:
    """Say where the report is, and what it lacks."""
    if finished := store.finished():
        print(f"Report: {store.folder / 'report.html'}")
    if missing := describe_missing_shards(study.cells(), shards, finished):
        print(missing)
    if failures := store.failures():
        print(f"{len(failures)} cells failed; see {store.folder / 'failures.log'}", file=sys.stderr)


def _run_cells(
    study: Study,
    options: Options,
    store: Store,
    cells: Sequence[Cell],
    device: torch.device,
    failures: dict[str, Failure],
) -> None:
    workers = min(len(cells), options.workers or worker_count(study, cells, device))
    queue = Queue(cells, device, workers, options.batch_size)
    outcomes = run_batches(study, queue, device, workers)
    with closing(Progress(cells)) as progress, closing(outcomes):
        for batch, result in outcomes:
            if not isinstance(result, Failure):
                store.add(batch, result)
            elif len(batch) == 1:
                failures[batch[0].name] = result
                store.add_failure(batch[0], result.cause, result.details)
            else:
                queue.retry_in_halves(batch, result.out_of_memory)
                continue
            progress.advance(batch)
