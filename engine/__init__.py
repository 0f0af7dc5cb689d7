"""graphsweep: does this embedding, or this objective, see the structure in my graph?"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine import models as models
    from engine.clustering.leiden import leiden as leiden
    from engine.embedding.alignment import procrustes as procrustes
    from engine.embedding.autoencoder import vgae as vgae
    from engine.embedding.encoder import gee as gee
    from engine.embedding.spectral import ase as ase
    from engine.errors import ConvergenceWarning as ConvergenceWarning
    from engine.errors import GraphWarning as GraphWarning
    from engine.errors import InputError as InputError
    from engine.graph.datasets import load_dataset as load_dataset
    from engine.graph.graph import Graph as Graph

# Names load on first use, so that importing the package does not import torch.
_HOMES = {
    "ConvergenceWarning": "errors",
    "Graph": "graph.graph",
    "GraphWarning": "errors",
    "InputError": "errors",
    "ase": "embedding.spectral",
    "gee": "embedding.encoder",
    "leiden": "clustering.leiden",
    "load_dataset": "graph.datasets",
    "procrustes": "embedding.alignment",
    "vgae": "embedding.autoencoder",
}
__all__ = ["models"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name == "models":
        return importlib.import_module("engine.models")
    if name not in _HOMES:
        raise AttributeError(f"module 'engine' has no attribute {name!r}")
    return getattr(importlib.import_module(f"engine.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
