"""Cliques planted in the unlabelled random dot product graph."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field, field_validator

from engine.arrays import Array
from engine.device.adjacency import BitAdjacency
from engine.models.planting import edge_key, planted_positions
from engine.models.rdpg import sample_adjacency, unlabeled_positions
from engine.randomness import stream_key
from engine.studies.base import Axis
from engine.studies.clique.base import CliqueStudy, Dim
from engine.studies.clique.design import MAX_NODES, ORIGINAL, Variant


class CliqueRdpg(CliqueStudy):
    title = "Planted cliques in random dot product graphs"
    question = (
        "Each graph is embedded before and after a clique is planted. Does the embedding move, "
        "and does it move at the planted nodes?"
    )
    model: ClassVar[str] = "unlabeled"

    n: Axis[Annotated[int, Field(strict=True, ge=10, le=MAX_NODES)]]
    dims: Axis[Dim]
    coupling: Literal["shared", "independent"]

    @field_validator("methods")
    @classmethod
    def _labels_exist(cls, methods: list[str]) -> list[str]:
        if "gee_labels" in methods and cls.model == "unlabeled":
            raise ValueError("gee_labels needs labels; use +experiment=clique_labeled")
        return methods

    def is_noiseless(self) -> bool:
        return self.coupling == "shared" and not self.noise

    def node_counts(self) -> list[int]:
        return self.n

    def dimensions(self) -> list[int]:
        return self.dims

    def replicate_key(self, n: int, replicate: int) -> int:
        return stream_key(self.seed, self.model, n, replicate)

    def positions(self, n: int, key: int) -> tuple[Array, Array | None]:
        """A replicate's latent positions, and its labels if the model has any."""
        return unlabeled_positions(n, key), None

    def draw(
        self, keys: Sequence[int], members: Array, variants: Sequence[Variant], device: torch.device
    ) -> tuple[BitAdjacency, Array | None]:
        stack, edge_keys, all_labels = [], [], []
        for key, masks in zip(keys, members, strict=True):
            positions, labels = self.positions(members.shape[2], key)
            all_labels += [] if labels is None else [labels]
            for variant, mask in zip(variants, masks, strict=True):
                planting = () if variant == ORIGINAL else variant
                stack.append(
                    planted_positions(positions, mask, variant.clique if planting else "none")
                )
                edge_keys.append(edge_key(key, self.coupling, *planting))
        adjacency = sample_adjacency(np.stack(stack), edge_keys, device)
        return adjacency, np.stack(all_labels) if all_labels else None
