"""An embedding that graphsweep does not ship: a GraphSAGE autoencoder from PyTorch Geometric.

graphsweep power edges.csv --methods ase random sage=examples/pyg_encoder.py:embed
"""

import numpy as np
import torch
from scipy import sparse
from torch_geometric.nn import GAE, GraphSAGE
from torch_geometric.utils import from_scipy_sparse_matrix

FEATURES, HIDDEN, EPOCHS = 32, 32, 30


def embed(adjacency: sparse.csr_array, dim: int) -> np.ndarray:
    """(n, dim) positions.

    Every copy starts from the same weights and features, so that two embeddings differ by their
    graphs. Take a `seed` argument instead to count the luck of training as noise too.
    """
    torch.manual_seed(0)
    edges, _ = from_scipy_sparse_matrix(adjacency)
    features = torch.randn(adjacency.shape[0], FEATURES)
    model = GAE(GraphSAGE(FEATURES, HIDDEN, num_layers=2, out_channels=dim))
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(EPOCHS):
        optimiser.zero_grad()
        # In a sparse graph, nearly every random pair is unlinked.
        unlinked = torch.randint(len(features), edges.shape)
        model.recon_loss(model.encode(features, edges), edges, unlinked).backward()
        optimiser.step()
    return model.encode(features, edges).detach().numpy()


if __name__ == "__main__":
    import engine

    graph, _ = engine.load_dataset("karate")
    found = engine.power(graph, {"ase": "ase", "sage": embed}, sizes=[6, 10, 14], replicates=20)
    print(found.table.round(2))
