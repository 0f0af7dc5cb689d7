"""graphsweep: does this embedding, or this objective, see the structure in my graph?"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine import models as models
    from engine.clustering.encoding_tree import encoding_tree as encoding_tree
    from engine.clustering.leiden import leiden as leiden
    from engine.clustering.panel import cluster as cluster
    from engine.clustering.scale import communities as communities
    from engine.embedding.autoencoder import vgae as vgae
    from engine.embedding.encoder import gee as gee
    from engine.embedding.laplacian import lse as lse
    from engine.embedding.omnibus import omnibus as omnibus
    from engine.embedding.out_of_sample import embed_new_nodes as embed_new_nodes
    from engine.embedding.spectral import ase as ase
    from engine.entropy.evaluate import structural_entropy as structural_entropy
    from engine.entropy.evaluate import tree_entropy as tree_entropy
    from engine.errors import ConvergenceWarning as ConvergenceWarning
    from engine.errors import DeviceWarning as DeviceWarning
    from engine.errors import GraphWarning as GraphWarning
    from engine.errors import InputError as InputError
    from engine.graph.datasets import load_dataset as load_dataset
    from engine.graph.graph import Graph as Graph
    from engine.hic.comparison import compare_domains as compare_domains
    from engine.hic.domains import call_domains as call_domains
    from engine.hic.files import read_contacts as read_contacts
    from engine.inference.audit.auditing import audit as audit
    from engine.inference.audit.margins import margin as margin
    from engine.inference.cliques.finding import find_clique as find_clique
    from engine.inference.comparison.change import compare as compare
    from engine.inference.populations.groups import compare_groups as compare_groups
    from engine.inference.power.analysis import power as power
    from engine.inference.series.changes import change_points as change_points
    from engine.inference.survey.surveying import survey as survey
    from engine.io.feature_files import read_features as read_features
    from engine.io.graph_files import read_graph as read_graph
    from engine.io.label_files import read_labels as read_labels
    from engine.io.snapshot_files import read_snapshots as read_snapshots
    from engine.linalg.alignment import procrustes as procrustes
    from engine.partitions.agreement import ari as ari
    from engine.partitions.agreement import nmi as nmi
    from engine.partitions.agreement import vi as vi

# Names load on first use, so that importing the package does not import torch.
_HOMES = {
    "ConvergenceWarning": "errors",
    "DeviceWarning": "errors",
    "Graph": "graph.graph",
    "GraphWarning": "errors",
    "InputError": "errors",
    "ase": "embedding.spectral",
    "gee": "embedding.encoder",
    "leiden": "clustering.leiden",
    "load_dataset": "graph.datasets",
    "procrustes": "linalg.alignment",
    "vgae": "embedding.autoencoder",
    "structural_entropy": "entropy.evaluate",
    "tree_entropy": "entropy.evaluate",
    "encoding_tree": "clustering.encoding_tree",
    "cluster": "clustering.panel",
    "communities": "clustering.scale",
    "power": "inference.power.analysis",
    "survey": "inference.survey.surveying",
    "margin": "inference.audit.margins",
    "audit": "inference.audit.auditing",
    "nmi": "partitions.agreement",
    "ari": "partitions.agreement",
    "vi": "partitions.agreement",
    "read_graph": "io.graph_files",
    "read_features": "io.feature_files",
    "read_labels": "io.label_files",
    "find_clique": "inference.cliques.finding",
    "compare": "inference.comparison.change",
    "compare_groups": "inference.populations.groups",
    "change_points": "inference.series.changes",
    "read_snapshots": "io.snapshot_files",
    "lse": "embedding.laplacian",
    "omnibus": "embedding.omnibus",
    "embed_new_nodes": "embedding.out_of_sample",
    "call_domains": "hic.domains",
    "compare_domains": "hic.comparison",
    "read_contacts": "hic.files",
}
__all__ = ["models"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name == "models":
        return importlib.import_module("engine.models")
    if name not in _HOMES:
        raise AttributeError(f"module 'engine' has no attribute {name!r}")
    globals()[name] = found = getattr(importlib.import_module(f"engine.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return sorted(__all__)
