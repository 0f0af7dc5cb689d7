"""Run whichever of a study's cells its folder lacks. Knows no particular study."""

import sys
from collections.abc import Sequence
from contextlib import closing

import torch
from tqdm import tqdm

from engine.devices import check_fits, describe_device, resolve_device
from engine.errors import InputError
from engine.studies import Cell, Study
from engine.sweep.batching import Queue
from engine.sweep.options import Options
from engine.sweep.outputs import write_outputs
from engine.sweep.store import Store, default_folder, identity
from engine.sweep.workers import Failure, run_batches, worker_count

FAILED, INTERRUPTED = 1, 130


def run_study(study: Study, options: Options) -> int:
    """Returns the exit status: 0, `FAILED` or `INTERRUPTED`."""
    device, cells = resolve_device(options.device), study.cells()
    if len({cell.name for cell in cells}) < max(1, len(cells)):
        raise InputError(f"{options.study} must have at least one cell, and no two with one key")
    largest = max(cells, key=lambda cell: cell.n_bytes)
    check_fits(f"the cell {largest.name}", largest.n_bytes, device)
    run = identity(options.name, study)
    store = Store(options.output_dir or default_folder(run))
    if options.report_only:
        store.check(run)
    else:
        store.open(run, describe_device(device))
    finished = store.finished()
    waiting = [cell for cell in cells if cell.name not in finished]
    done = len(cells) - len(waiting)
    print(f"{options.name} on {describe_device(device)}, in {store.folder}")
    print(f"{len(cells)} cells, {done} already done", flush=True)
    if len(finished) > done:
        print(f"The outputs also keep {len(finished) - done} further cells from an earlier run.")

    status, failures = 0, dict[str, Failure]()
    try:
        if waiting and not options.report_only:
            _run_cells(study, options, store, waiting, device, failures)
    except KeyboardInterrupt:
        status = INTERRUPTED
        print("Interrupted; the same command resumes. Reporting what is done.", file=sys.stderr)
    for name, failure in failures.items():
        print(f"failed: {name}: {failure.cause}", file=sys.stderr)
    write_outputs(study, options, store, failures)
    if store.finished():
        print(f"Report: {store.folder / 'report.html'}")
    if failures:
        print(f"{len(failures)} cells failed; see {store.folder / 'failures.log'}", file=sys.stderr)
    return status or (FAILED if failures else 0)


def _run_cells(
    study: Study,
    options: Options,
    store: Store,
    cells: Sequence[Cell],
    device: torch.device,
    failures: dict[str, Failure],
) -> None:
    workers = min(len(cells), options.workers or worker_count(cells, device))
    queue = Queue(cells, device, workers, options.batch_size)
    # Weighted by cost, since cells differ a hundredfold; a log file gets fewer updates.
    progress = tqdm(
        total=sum(cell.seconds for cell in cells) * (1 + 1e-9),
        bar_format="{percentage:3.0f}%|{bar}| {desc} [{elapsed}, {remaining} left]",
        desc=f"0/{len(cells)} cells",
        mininterval=0.5 if sys.stderr.isatty() else 30,
        miniters=0,
        smoothing=0,
    )
    ended = 0
    with progress, closing(run_batches(study, queue, device, workers)) as outcomes:
        for batch, result in outcomes:
            if not isinstance(result, Failure):
                store.add(batch, result)
            elif len(batch) == 1:
                failures[batch[0].name] = result
            else:
                queue.retry_smaller(batch)
                continue
            ended += len(batch)
            progress.set_description_str(f"{ended}/{len(cells)} cells", refresh=False)
            progress.update(sum(cell.seconds for cell in batch))
