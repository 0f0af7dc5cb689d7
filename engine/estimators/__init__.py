"""scikit-learn estimators over the public functions. A sample is a node, and X is its links."""

from engine.estimators.encoders import GraphEncoderEmbedding, VariationalGraphAutoencoder
from engine.estimators.spectral import (
    AdjacencySpectralEmbedding,
    LaplacianSpectralEmbedding,
    OmnibusEmbedding,
)

__all__ = [
    "AdjacencySpectralEmbedding",
    "GraphEncoderEmbedding",
    "LaplacianSpectralEmbedding",
    "OmnibusEmbedding",
    "VariationalGraphAutoencoder",
]
