"""What the clique experiments share: embed before and after planting, and measure the move."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
import pandas as pd
import torch
from pydantic import AfterValidator, Field, PositiveFloat, field_validator

from engine import user_code
from engine.arrays import Array
from engine.device.adjacency import BitAdjacency
from engine.device.tensors import to_tensor
from engine.embedding import autoencoder
from engine.embedding.encoder import encode
from engine.embedding.methods import check_method_name, embedder, projection
from engine.embedding.spectral import spectral_positions
from engine.embedding.training import Settings
from engine.errors import InputError
from engine.graph.graph import Graph
from engine.linalg.eigensolver import leading_eigenpairs
from engine.models.planting import choose_members, clique_size, planted_positions
from engine.models.rdpg import sample_adjacency
from engine.randomness import stream_key
from engine.studies.base import Axis, Cell, Count, Study, Tables
from engine.studies.clique.answer import clique_answer
from engine.studies.clique.design import DESIGN, DIAGNOSTICS, METHODS, ORIGINAL, Variant
from engine.studies.clique.measures import MEASURES
from engine.studies.clique.partitions import LEIDEN_METHODS, partitioning
from engine.studies.clique.rows import Embedded, Rows

if TYPE_CHECKING:
    from engine.report.page import Section

Method = Annotated[str, AfterValidator(partial(check_method_name, built_in=tuple(METHODS)))]
Size = Literal["log", "sqrt", "log2", "tenth", "n34", "fifth"] | Count
Dim = Annotated[int, Field(strict=True, ge=1, le=128)]

_SPECTRUM_LENGTH = 10


class CliqueStudy(Study):
    cliques: Axis[Literal["pseudo", "full"]]
    sizes: Axis[Size]
    methods: Axis[Method] | Annotated[dict[str, Method], Field(min_length=1)]
    replicates: Annotated[Count, Field(le=100_000)]
    epochs: Count
    hidden: Annotated[Count, Field(le=1024)]
    learning_rate: PositiveFloat
    cpm_resolution: PositiveFloat | Literal["density"]
    leiden: Literal["native", "igraph", "leidenalg"]
    noise: Annotated[float, Field(ge=0, lt=1)] = 0.0

    @field_validator("methods")
    @classmethod
    def _built_in_names_stay(cls, methods: list[str] | dict[str, str]) -> object:
        for name, method in user_code.named(methods).items():
            if name != method and (name in METHODS or method in METHODS):
                raise ValueError(f"a built-in method keeps its own name, unlike {name}: {method}")
        return methods

    @property
    def revisions(self) -> tuple[str, ...]:  # type: ignore[override]
        """Only runs that use our own Leiden are touched by its change."""
        affected = self.leiden == "native" and set(self.methods) & set(LEIDEN_METHODS)
        return (
            "The native Leiden also moves nodes as it unfolds, and gives other labels.",
        ) * bool(affected)

    def fills_gpu(self) -> bool:
        # The libraries hold the GIL, so only processes let them overlap the card.
        return self.leiden == "native" or not set(self.methods) & set(LEIDEN_METHODS)

    def is_noiseless(self) -> bool:
        """Whether the two graphs differ only inside the clique."""
        return not self.noise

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

    def check_sizes(self, n: int) -> None:
        largest = max(variant.clique_size for variant in self.variants(n))
        if largest >= n or max(self.dimensions()) > n:
            raise InputError(f"at n={n}, every clique must be smaller than n, and no dim larger")

    def method_keys(self) -> list[dict[str, str]]:
        """The built-in methods share a cell. A user's has its own, so it can fail alone."""
        own = [{"method": name} for name in self.methods if name not in METHODS]
        return [{}, *own] if len(own) < len(self.methods) else own

    def cells(self) -> list[Cell]:
        parts = []
        for n in self.node_counts():
            self.check_sizes(n)
            graphs, dims = len(self.variants(n)), len(self.dimensions())
            epoch = 5e-10 * n * n + 1e-7 * n + 2e-5
            each = {"vgae": dims * self.epochs * epoch, "ase": 1e-8 * n * n + 2e-3}
            for key in self.method_keys():
                methods = key.values() or [name for name in self.methods if name in METHODS]
                seconds = sum(each.get(method, 4e-8 * n * n + 1e-3) for method in methods)
                parts.append((n, key, graphs * seconds, graphs * (n * n // 4 + 4000 * n)))
        # Every n within each replicate, so that an interrupted run has whole curves.
        return [
            Cell({"n": n, "replicate": replicate, **key}, (n, key.get("method")), seconds, n_bytes)
            for replicate in range(self.replicates)
            for n, key, seconds, n_bytes in parts
        ]

    def run(self, cells: Sequence[Cell], device: torch.device) -> list[Tables]:
        n, own_method = (
            int(cells[0].key.get("n") or self.node_counts()[0]),
            cells[0].key.get("method"),
        )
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
        if self.noise:
            adjacency = self._thinned(adjacency, members, variants, graph_keys)
        if own_method is None:
            embeddings = self._embeddings(adjacency, labels, graph_keys, rows)
        else:
            embeddings = self._by_user(str(own_method), adjacency, graph_keys)
        for embedded in embeddings:
            rows.add(embedded)
        return rows.tables()

    def _thinned(
        self, adjacency: BitAdjacency, members: Array, variants: list[Variant], keys: list[int]
    ) -> BitAdjacency:
        """Each graph loses its own share `noise` of the edges. A true clique stays whole."""
        keeping = np.full((adjacency.n_nodes, 1), np.sqrt(1 - self.noise))
        positions = [
            planted_positions(keeping, mask, "full" if variant.clique == "full" else "none")
            for masks in members
            for variant, mask in zip(variants, masks, strict=True)
        ]
        noise_keys = [stream_key(key, "noise") for key in keys]
        kept = sample_adjacency(np.stack(positions), noise_keys, adjacency.device)
        return BitAdjacency(adjacency.words & kept.words)

    def _by_user(self, name: str, adjacency: BitAdjacency, keys: list[int]) -> Iterator[Embedded]:
        embed = embedder(user_code.named(self.methods)[name], name)
        dims: Sequence[int | None] = self.dimensions() if embed.takes_dim else [None]
        for dim in dims:
            # One at a time, since a graph keeps its CSR form, which is far larger than its bits.
            found = [
                embed(Graph.from_words(words), dim, stream_key(key, "method", dim or 0))
                for words, key in zip(adjacency.words.numpy(force=True), keys, strict=True)
            ]
            width = max(each.shape[1] for each in found)
            padded = np.stack(
                [np.pad(each, [(0, 0), (0, width - each.shape[1])]) for each in found]
            )
            yield Embedded(name, dim, to_tensor(padded, adjacency.device), {})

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
        if "random" in self.methods:
            yield from self._projected(adjacency, keys[::per_replicate])

    def _projected(self, adjacency: BitAdjacency, keys: Sequence[int]) -> Iterator[Embedded]:
        """A R, with one random R for all the graphs of a replicate."""
        for dim in self.dimensions():
            blocks = np.stack([projection(adjacency.n_nodes, dim, key) for key in keys])
            blocks = blocks.repeat(len(adjacency) // len(keys), 0)
            yield Embedded(
                "random", dim, adjacency.multiply(to_tensor(blocks, adjacency.device)), {}
            )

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

    def answer(self, tables: Tables) -> str:
        return clique_answer(tables["results"], self.is_noiseless())

    def report(self, tables: Tables) -> Iterable["Section"]:
        from engine.studies.clique import figures

        return figures.sections(self.summarise(tables), tables)
