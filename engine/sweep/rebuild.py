"""A run's outputs, made again from its folder alone."""

from pathlib import Path
from typing import Any

import yaml

from engine.errors import InputError
from engine.sweep.options import parse_config
from engine.sweep.outputs import write_outputs
from engine.sweep.store import Store, identity


def rebuild_outputs(folder: Path) -> dict[str, Any]:
    """Write the tables, figures and report from the stored batches, and say what is there."""
    store, saved = Store(folder), folder / "config.yaml"
    store.manifest()
    if not saved.exists():
        raise InputError(f"{saved} is missing; run the sweep's command with report_only=true")
    try:
        # Not OmegaConf, which would resolve any ${...} in a folder that someone else made.
        config = dict(yaml.safe_load(saved.read_bytes()))
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise InputError(f"{saved} is damaged: {error}") from None
    study, options = parse_config(config | {"output_dir": str(folder), "report_only": True})
    store.check(identity(options.name, study))
    if not (finished := store.finished()):
        raise InputError(f"{folder} has no finished cell to report")
    write_outputs(study, options, store, {})
    cells = study.cells()
    return {
        "experiment": options.name,
        "cells": len(cells),
        "cells_done": sum(cell.name in finished for cell in cells),
        "report": str(folder / "report.html"),
    }
