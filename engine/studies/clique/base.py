"""What the clique experiments share: embed before and after planting, and measure the move."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
import pandas as pd
import torch
from pydantic import Field, PositiveFloat

from engine.arrays import Array
from engine.device.adjacency import BitAdjacency
from engine.device.tensors import to_tensor
from engine.embedding import autoencoder
from engine.embedding.encoder import encode
from engine.embedding.spectral import spectral_positions
from engine.embedding.training import Settings
from engine.errors import InputError
from engine.linalg.eigensolver import leading_eigenpairs
from engine.models.planting import choose_members, clique_size
from engine.randomness import stream_key
from engine.studies.base import Axis, Cell, Count, Study, Tables
from engine.studies.clique.design import DESIGN, DIAGNOSTICS, ORIGINAL, Variant
from engine.studies.clique.measures import MEASURES
from engine.studies.clique.partitions import LEIDEN_METHODS, partitioning
from engine.studies.clique.rows import Embedded, Rows

if TYPE_CHECKING:
    from engine.report.page import Section

Method = Literal["ase", "gee_modularity", "gee_cpm", "gee_labels", "vgae"]
Size = Literal["log", "sqrt", "log2", "tenth", "n34", "fifth"] | Count
Dim = Annotated[int, Field(strict=True, ge=1, le=128)]

_SPECTRUM_LENGTH = 10


class CliqueStudy(Study):
    cliques: Axis[Literal["pseudo", "full"]]
    sizes: Axis[Size]
    methods: Axis[Method]
    replicates: Annotated[Count, Field(le=100_000)]
    epochs: Count
    hidden: Annotated[Count, Field(le=1024)]
    learning_rate: PositiveFloat
    cpm_resolution: PositiveFloat | Literal["density"]
    leiden: Literal["native", "igraph", "leidenalg"]

    def fills_gpu(self) -> bool:
        # The libraries hold the GIL, so only processes let them overlap the card.
        return self.leiden == "native" or not set(self.methods) & set(LEIDEN_METHODS)

    @abstractmethod
    def node_counts(self) -> list[int]: ...

    @abstractmethod
    def dimensions(self) -> list[int]: ...

    @abstractmethod
    def replicate_key(self, n: int, replicate: int) -> int: ...

    @abstractmethod
    def draw(
        self, keys: Sequence[int], members: Array, variants: Sequence[Variant], device: torch.device
    ) -> tuple[BitAdjacency, Array | None]:
        """Each replicate's graphs in turn, and any (replicates, n) labels that the model has.

        `members` is a (replicates, variants, n) mask.
        """

    def variants(self, n: int) -> list[Variant]:
        planted = [
            Variant(clique, str(size), clique_size(size, n))
            for clique in self.cliques
            for size in self.sizes
        ]
        return [ORIGINAL, *planted, Variant("none")]

    def cells(self) -> list[Cell]:
        dims, costs = self.dimensions(), {}
        for n in self.node_counts():
            variants = self.variants(n)
            if max(variant.clique_size for variant in variants) >= n or max(dims) > n:
                raise InputError(
                    f"at n={n}, every clique must be smaller than n, and no dim larger"
                )
            epoch = 5e-10 * n * n + 1e-7 * n + 2e-5
            each = {"vgae": len(dims) * self.epochs * epoch, "ase": 1e-8 * n * n + 2e-3}
            seconds = sum(each.get(method, 4e-8 * n * n + 1e-3) for method in self.methods)
            costs[n] = len(variants) * seconds, len(variants) * (n * n // 4 + 4000 * n)
        # Every n within each replicate, so that an interrupted run has whole curves.
        return [
            Cell({"n": n, "replicate": replicate}, n, *cost)
            for replicate in range(self.replicates)
            for n, cost in costs.items()
        ]

    def run(self, cells: Sequence[Cell], device: torch.device) -> list[Tables]:
        n = int(cells[0].key["n"])
        variants = self.variants(n)
        keys = [self.replicate_key(n, int(cell.key["replicate"])) for cell in cells]
        members = np.array(
            [
                [choose_members(n, v.clique_size, stream_key(key, *v)) for v in variants]
                for key in keys
            ]
        )
        adjacency, labels = self.draw(keys, members, variants, device)
        graph_keys = [stream_key(key, *variant) for key in keys for variant in variants]
        rows = Rows(cells, variants, to_tensor(members, device), n == max(self.node_counts()))
        for embedded in self._embeddings(adjacency, labels, graph_keys, rows):
            rows.add(embedded)
        return rows.tables()

    def _embeddings(
        self, adjacency: BitAdjacency, labels: Array | None, keys: Sequence[int], rows: Rows
    ) -> Iterator[Embedded]:
        per_replicate = len(rows.variants)
        cpm = None if self.cpm_resolution == "density" else self.cpm_resolution
        methods = [method for method in self.methods if method in LEIDEN_METHODS]
        with partitioning(adjacency, keys, methods, per_replicate, cpm, self.leiden) as wait:
            # The VGAE goes first, since it leaves the host's cores to Leiden and ASE does not.
            trained = list(self._autoencoded(adjacency, keys)) if "vgae" in self.methods else []
            if "ase" in self.methods:
                yield from self._spectral(adjacency, rows)
            partitions = wait()
        if labels is not None and "gee_labels" in self.methods:
            partitions["gee_labels"] = labels.repeat(per_replicate, 0)
        for method, found in partitions.items():
            columns = to_tensor(found, adjacency.device)
            positions = encode(adjacency, columns, int(found.max()) + 1)
            yield Embedded(method, None, positions, {"groups": columns.amax(1) + 1})
        yield from trained

    def _spectral(self, adjacency: BitAdjacency, rows: Rows) -> Iterator[Embedded]:
        dims = self.dimensions()
        pairs = leading_eigenpairs(adjacency, min(adjacency.n_nodes, max(_SPECTRUM_LENGTH, *dims)))
        if not pairs.converged.all():
            raise ArithmeticError(f"ASE did not converge: residual {pairs.residual.max():.1e}")
        rows.add_spectra(pairs.values[:, :_SPECTRUM_LENGTH].abs())
        positions = spectral_positions(pairs.values, pairs.vectors)
        yield from (Embedded("ase", dim, positions[..., :dim], {}) for dim in dims)

    def _autoencoded(self, adjacency: BitAdjacency, keys: Sequence[int]) -> Iterator[Embedded]:
        for dim in self.dimensions():
            settings = Settings(dim, self.hidden, self.learning_rate)
            seeds = [stream_key(key, "vgae", dim) for key in keys]
            trained = autoencoder.train(adjacency, adjacency.words, seeds, settings, self.epochs)
            rank = autoencoder.effective_rank(trained.positions)
            yield Embedded(
                "vgae", dim, trained.positions, {"loss": trained.loss, "effective_rank": rank}
            )

    def summarise(self, tables: Tables) -> pd.DataFrame:
        groups = tables["results"].groupby(DESIGN, dropna=False)
        summary = groups[[*MEASURES, *DIAGNOSTICS]].agg(["mean", "std"])
        summary.columns = [f"{name}_{kind.replace('std', 'sd')}" for name, kind in summary.columns]
        summary.insert(0, "replicates", groups.size())
        return summary.reset_index()

    def report(self, tables: Tables) -> Iterable["Section"]:
        from engine.studies.clique import figures

        return figures.sections(self.summarise(tables), tables)
