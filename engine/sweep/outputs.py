"""The files that people open, rebuilt from the stored batches."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from omegaconf import OmegaConf

from engine.atomic import replacing
from engine.report.page import Section, render_page
from engine.report.plotting import render, styled
from engine.studies import Study
from engine.sweep.options import Options
from engine.sweep.store import Store
from engine.sweep.workers import Failure


def write_outputs(
    study: Study, options: Options, store: Store, failures: Mapping[str, Failure]
) -> None:
    # Locked, so that of two processes the later one, which has seen more batches, writes last.
    with store.lock(), styled():
        cells, folder = study.cells(), store.folder
        config = options.model_dump(mode="json") | study.model_dump(mode="json")
        _write(folder / "config.yaml", OmegaConf.to_yaml(config).encode())
        log = "".join(f"{name}: {each.cause}\n{each.details}\n" for name, each in failures.items())
        if log:
            _write(folder / "failures.log", log.encode())
        elif not options.report_only:
            (folder / "failures.log").unlink(missing_ok=True)
        finished, tables = store.finished(), store.read(cells)
        if not tables:
            return
        for name, table in tables.items():
            path = folder / ("" if name == "results" else "tables") / f"{name}.parquet"
            _write(path, table.to_parquet(index=False))
        summary = study.summarise(tables)
        _write_csv(folder / "summary.csv", summary)
        sections = list(study.report(tables)) or [Section("summary", "Summary", table=summary)]
        for section in sections:
            _write_section(folder, section)
        if missing := [cell.name for cell in cells if cell.name not in finished]:
            sections.insert(0, _missing_section(missing, len(cells), failures))
        page = render_page(
            study.title, study.question, sections, _facts(store, study, len(finished))
        )
        _write(folder / "report.html", page.encode())


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def _write_csv(path: Path, table: pd.DataFrame) -> None:
    _write(path, table.to_csv(index=False).encode())


def _write_section(folder: Path, section: Section) -> None:
    if section.figure is not None and section.png is not None:
        _write(folder / "figures" / f"{section.name}.png", section.png)
        _write(folder / "figures" / f"{section.name}.pdf", *render(section.figure, "pdf"))
    if section.table is not None:
        _write_csv(folder / "tables" / f"{section.name}.csv", section.table)


def _missing_section(missing: list[str], total: int, failures: Mapping[str, Failure]) -> Section:
    causes = [failures[name].cause if name in failures else "not run yet" for name in missing]
    return Section(
        "missing",
        f"Incomplete: {len(missing)} of {total} cells are missing",
        "Everything below leaves these cells out. The same command runs them.",
        table=pd.DataFrame({"Cell": missing, "Cause": causes}),
    )


def _facts(store: Store, study: Study, n_cells: int) -> dict[str, Any]:
    manifest = store.manifest()
    facts = {"experiment": manifest["experiment"], **study.model_dump(), "cells stored": n_cells}
    facts |= {f"SHA-256 of {name}": digest for name, digest in manifest["datasets"].items()}
    for number, each in enumerate(manifest["environments"], 1):
        versions = ", ".join(f"{name} {version}" for name, version in each["versions"].items())
        facts[f"environment {number}"] = f"{each['device']}; {versions}"
    return facts
