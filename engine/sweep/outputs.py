"""The files that people open, rebuilt from the stored batches."""

import hashlib
import json
from collections.abc import Container, Mapping, Sequence
from typing import Any

import pandas as pd

from engine._kernels import thread_count
from engine.io.table_writers import encode_table
from engine.report.page import Section, render_page
from engine.report.plotting import styled
from engine.report.rendering import rendered
from engine.studies import Cell, Study, Tables
from engine.sweep.batching import split_into_shards
from engine.sweep.store import Store

_STAMP = ".reported"


def write_outputs(study: Study, shards: int, store: Store, only_if_stale: bool = False) -> None:
    # Locked, so that of two processes the later one, which has seen more batches, writes last.
    with store.lock("outputs"), styled():
        cells, finished, failures = study.cells(), store.finished(), store.failures()
        state = json.dumps([len(cells), shards, sorted(map(str, finished.items())), failures])
        stamp, saved = hashlib.sha256(state.encode()).hexdigest().encode(), store.folder / _STAMP
        reported = saved.exists() and (store.folder / "report.html").exists()
        if only_if_stale and reported and saved.read_bytes() == stamp:
            return
        if failures:
            log = (f"{name}: {f['cause']}\n{f['details']}\n" for name, f in failures.items())
            store.write("failures.log", "".join(log).encode(errors="replace"))
        else:
            (store.folder / "failures.log").unlink(missing_ok=True)
        if not finished:
            return
        tables = store.read(finished, cells)
        sections = _write_results(study, store, tables)
        if any(cell.name not in finished for cell in cells):
            sections.insert(0, _missing_section(cells, shards, finished, failures))
        facts = _facts(store, study, len(finished))
        introduction = "\n\n".join(filter(None, [study.question, study.answer(tables)]))
        page = render_page(study.title, introduction, sections, facts)
        store.write("report.html", page.encode(errors="replace"))
        store.write(_STAMP, stamp)


def describe_missing_shards(cells: Sequence[Cell], shards: int, finished: Container[str]) -> str:
    """A sentence, or nothing if the run is whole or has no shards."""
    missing = [
        str(number)
        for number, shard in enumerate(split_into_shards(cells, shards))
        if any(cell.name not in finished for cell in shard)
    ]
    return (
        f"Unfinished shards, of {shards}: {', '.join(missing)}." if missing and shards > 1 else ""
    )


def _write_results(study: Study, store: Store, tables: Tables) -> list[Section]:
    for name, table in tables.items():
        folder = "" if name == "results" else "tables/"
        store.write(f"{folder}{name}.parquet", table.to_parquet(index=False))
    summary = study.summarise(tables)
    _write_csv(store, "summary.csv", summary)
    sections = rendered(study.report(tables), thread_count())
    sections = sections or [Section("summary", "Summary", table=summary)]
    for section in sections:
        for kind, content in section.files.items():
            store.write(f"figures/{section.name}.{kind}", content)
        if section.table is not None:
            _write_csv(store, f"tables/{section.name}.csv", section.table)
    return sections


def _write_csv(store: Store, name: str, table: pd.DataFrame) -> None:
    store.write(name, encode_table(table, name))


def _missing_section(
    cells: Sequence[Cell],
    shards: int,
    finished: Container[str],
    failures: Mapping[str, Mapping[str, str]],
) -> Section:
    rows = [
        (number, cell.name, failures.get(cell.name, {}).get("cause", "not run yet"))
        for number, shard in enumerate(split_into_shards(cells, shards))
        for cell in shard
        if cell.name not in finished
    ]
    table = pd.DataFrame(rows, columns=["Shard", "Cell", "Cause"])
    advice = "Everything below leaves these cells out. The same command runs them."
    return Section(
        "missing",
        f"Incomplete: {len(rows)} of {len(cells)} cells are missing",
        f"{describe_missing_shards(cells, shards, finished)} {advice}".lstrip(),
        table=table if shards > 1 else table.drop(columns="Shard"),
    )


def _facts(store: Store, study: Study, n_cells: int) -> dict[str, Any]:
    manifest = store.manifest()
    facts = {"experiment": manifest["experiment"], **study.model_dump(), "cells stored": n_cells}
    facts |= {f"SHA-256 of {name}": digest for name, digest in manifest["datasets"].items()}
    for number, each in enumerate(manifest["environments"], 1):
        versions = ", ".join(f"{name} {version}" for name, version in each["versions"].items())
        facts[f"environment {number}"] = f"{each['device']}; {versions}"
    return facts
