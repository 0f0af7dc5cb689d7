"""A run's outputs, made again from its folder alone."""

from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.sweep.options import parse_config
from engine.sweep.outputs import write_outputs
from engine.sweep.runner import checked_store
from engine.sweep.store import Store


def rebuild_outputs(folder: Path) -> dict[str, Any]:
    """Write the tables, figures and report from the stored batches, and say what is there."""
    Store(folder).manifest()
    config = Store(folder).config() | {"output_dir": folder, "report_only": True}
    study, options = parse_config(config)
    store = checked_store(study, options)
    if not (finished := store.finished()):
        raise InputError(f"{folder} has no finished cell to report")
    write_outputs(study, options.shards, store)
    cells = study.cells()
    return {
        "experiment": options.name,
        "cells": len(cells),
        "cells_done": sum(cell.name in finished for cell in cells),
        "report": str(folder / "report.html"),
    }
