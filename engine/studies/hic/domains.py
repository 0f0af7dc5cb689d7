"""Hi-C domains by structural entropy: margins, and agreement with independent evidence."""

import hashlib
import itertools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
import torch
from pydantic import Field, model_validator

from engine.hic.callers import CALLERS, MAX_WINDOW
from engine.hic.simulation import simulate_contacts
from engine.randomness import generator, stream_key
from engine.studies.base import Axis, Cell, Count, Study, Tables
from engine.studies.hic import blocks, chromosomes, real, simulated

if TYPE_CHECKING:
    from engine.report.page import Section

KEYS = ["part", "dataset", "method", "reference"]
MEASURES = [
    *("boundaries", "precision", "recall", "f1", "score", "random", "p_value"),
    *("median_margin", "kept_after_cut", "holds", "cases"),  # The first is in older folders only.
]


class HicDomains(Study):
    title = "Hi-C domains"
    question = (
        "Do the boundaries called agree with outside evidence and with each other, and is the "
        "lowest-entropy cut of a contact map well separated from its neighbours?"
    )
    revisions = (
        "The default caller tests each boundary, in place of charging a price for it.",
        "`se_hybrid` now starts from random partitions, as the manual says.",
    )

    parts: Axis[Literal["blocks", "chromosomes", "real", "simulated"]]
    maps: list[str] = Field(default_factory=list)
    change_trials: Count = 1
    hic_dir: str | None
    replicates: Count
    resamples: Count
    tolerance: Annotated[int, Field(strict=True, ge=0)]
    block_counts: Axis[Annotated[int, Field(strict=True, ge=2, le=32)]]
    block_size: Annotated[int, Field(strict=True, ge=3, le=64)]
    ratios: Axis[Annotated[float, Field(gt=1)]]
    n_bins: Annotated[int, Field(strict=True, ge=50, le=25_000)]
    rival_windows: Axis[Annotated[int, Field(strict=True, ge=2, le=MAX_WINDOW)]]
    scenarios: Axis[str]
    models: dict[str, dict[str, Any]]

    @model_validator(mode="after")
    def _check_models(self) -> Self:
        if "chromosomes" in self.parts and not self.maps:
            raise ValueError("the part chromosomes needs at least one name in maps")
        for name in self.scenarios:
            if name not in self.models:
                raise ValueError(f"scenario {name!r} is not one of {', '.join(self.models)}")
            try:
                simulate_contacts(2, seed=0, **self.models[name])
            except TypeError as error:
                raise ValueError(f"models.{name}: {error}") from None
        return self

    def datasets(self) -> dict[str, str]:
        lines = real.CELL_LINES if "real" in self.parts else ()
        paths = [path for line in lines for path in real.files(self.hic_dir, line)]
        paths += [path for name in self._maps() for path in chromosomes.files(self.hic_dir, name)]
        digests = {}
        for path in paths:
            with path.open("rb") as file:
                digests[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
        return digests

    def _maps(self) -> list[str]:
        return sorted(set(self.maps)) if "chromosomes" in self.parts else []

    def cells(self) -> list[Cell]:
        cells = [Cell({"part": "blocks", "dataset": "blocks"})] if "blocks" in self.parts else []
        lines = real.CELL_LINES if "real" in self.parts else ()
        cells += [Cell({"part": "evidence", "dataset": line}) for line in lines]
        cells += [Cell({"part": "chromosomes", "dataset": name}) for name in self._maps()]
        scenarios = self.scenarios if "simulated" in self.parts else []
        for replicate in range(self.replicates):
            for part, name in itertools.product(("repeats", "changes"), self._maps()):
                cells.append(Cell({"part": part, "dataset": name, "replicate": replicate}))
            for line in lines:
                key = {"part": "study", "dataset": line, "replicate": replicate}
                cells.append(Cell(key, seconds=0.1))  # type: ignore[arg-type]
            for name in scenarios:
                key = {"part": "simulated", "dataset": name, "replicate": replicate}
                cost = self.n_bins / 5000, 8 * self.n_bins**2
                cells.append(Cell(key, None, *cost))  # type: ignore[arg-type]
        return cells

    def run(self, cells: Sequence[Cell], device: torch.device) -> list[Tables]:
        return [self._tables(**cell.key) for cell in cells]  # type: ignore[arg-type]

    def _tables(self, part: str, dataset: str, replicate: int = 0) -> Tables:
        seed, tables = stream_key(self.seed, part, dataset, replicate), {}
        rows: Iterable[dict[str, Any]]
        if part == "blocks":
            maps = [([self.block_size] * k, r) for k in self.block_counts for r in self.ratios]
            maps.append((list(blocks.UNEQUAL_SIZES), blocks.UNEQUAL_RATIO))
            tables["blocks"] = pd.concat([blocks.block_rows(*m) for m in maps], ignore_index=True)
            rows = [
                {"method": "H2", "reference": claim, "holds": holds, "cases": cases}
                for claim, (holds, cases) in blocks.claim_counts(tables["blocks"]).items()
            ]
        elif part == "simulated":
            truth = simulate_contacts(self.n_bins, seed=seed, **self.models[dataset])
            rows = simulated.caller_rows(truth, self.rival_windows, self.tolerance, seed)
        elif part in ("chromosomes", "repeats", "changes"):
            rows = self._chromosome_rows(part, dataset, generator(seed, "reads"))
        elif part == "study":
            rows = real.study_rows(real.load(self.hic_dir, dataset), self.tolerance, seed)
        else:
            sample = real.load(self.hic_dir, dataset)
            found = real.calls(sample, seed)
            rows = real.evidence_rows(sample, found, self.tolerance, self.resamples, seed)
            tracks = found | {"Arrowhead ends": sample.arrowhead, "CTCF peaks": sample.peaks}
            places = [(name, float(at)) for name, track in tracks.items() for at in track]
            first, second = np.triu_indices(len(sample.matrix), 1)
            pixels = {"row": first, "column": second, "contact": sample.matrix[first, second]}
            tables = {
                "real_changes": real.margin_rows(sample),
                "real_tracks": pd.DataFrame(places, columns=["track", "bin"]),
                "real_pixels": pd.DataFrame(pixels),
            }
            tables = {name: table.assign(dataset=dataset) for name, table in tables.items()}
        results = pd.DataFrame(list(rows)).assign(part=part, dataset=dataset, replicate=replicate)
        results = results.reindex(columns=[*KEYS, "replicate", *MEASURES])
        return {"results": results.astype(dict.fromkeys(MEASURES, float)), **tables}

    def _chromosome_rows(
        self, part: str, name: str, random: np.random.Generator
    ) -> Iterable[dict[str, Any]]:
        sample = chromosomes.load(self.hic_dir, name)
        if part == "chromosomes":
            return chromosomes.evidence_rows(sample, self.tolerance)
        if part == "repeats":
            return chromosomes.repeat_rows(sample, self.tolerance, random)
        return chromosomes.change_rows(sample, self.change_trials, self.tolerance, random)

    def summarise(self, tables: Tables) -> pd.DataFrame:
        groups = tables["results"].groupby(KEYS, sort=False)
        spread = groups.agg(
            f1_sd=("f1", "std"),
            least_kept_after_cut=("kept_after_cut", "min"),
            replicates=("replicate", "size"),
        )
        return groups[MEASURES].mean().join(spread).reset_index()

    def answer(self, tables: Tables) -> str:
        summary = self.summarise(tables)
        return " ".join(filter(None, [_agreement(summary), _separation(summary)]))

    def report(self, tables: Tables) -> Iterable["Section"]:
        from engine.studies.hic.figures import sections

        return sections(self.summarise(tables), tables)


def _agreement(summary: pd.DataFrame) -> str:
    """The default caller beside the best other one, on the most telling maps that were run."""
    references = {
        ("chromosomes", chromosomes.ARROWHEAD): "Arrowhead's boundaries on real chromosomes",
        ("simulated", "truth"): "the true boundaries of simulated maps",
    }
    for (part, reference), title in references.items():
        rows = summary[(summary["part"] == part) & (summary["reference"] == reference)]
        # Older folders call the default "exact".
        scores = rows.groupby("method")["f1"].mean().dropna().rename({"exact": "default"})
        rivals = scores[scores.index.isin(CALLERS)]
        if "default" in scores and len(rivals):
            return (
                f"Against {title}, the default caller has a mean F1 of {scores['default']:.2f}, "
                f"and the best of the other callers at their defaults, {rivals.idxmax()}, has "
                f"{rivals.max():.2f}."
            )
    return ""


def _separation(summary: pd.DataFrame) -> str:
    claims = summary[summary["part"] == "blocks"].set_index("reference")
    counts = [
        f"{claim} in {claims.loc[claim, 'holds']:,.0f} of {claims.loc[claim, 'cases']:,.0f} cases"
        for claim in ("any shift raises H2", "a split raises H2", "a merge raises H2")
        if claim in claims.index
    ]
    return f"On maps of equal planted blocks, {'; '.join(counts)}." if counts else ""
