"""The GEE product of `linalg.label_sums`, for tensors on any device."""

import torch
from torch import Tensor

from ..linalg import label_sums
from ..runtime import host, triton_body


def bit_label_sums(words: Tensor, labels: Tensor, values: Tensor, k: int) -> Tensor:
    if cuda := triton_body(values, "label_sums"):
        out = values.new_empty(*labels.shape, k)
        cuda.bit_label_sums(words, labels, values, out)
        return out
    arrays = words.numpy(), labels.numpy(), values.numpy()
    return torch.from_numpy(label_sums.bit_label_sums(*arrays, k))


def sparse_label_sums(
    indptr: Tensor, indices: Tensor, weights: Tensor | None, labels: Tensor, values: Tensor, k: int
) -> Tensor:
    """CSR arguments as in `sparse_product`."""
    if cuda := triton_body(values, "label_sums"):
        return cuda.sparse_label_sums(indptr, indices, weights, labels, values, k)
    arrays = indptr.numpy(), indices.numpy(), host(weights), labels.numpy(), values.numpy()
    return torch.from_numpy(label_sums.sparse_label_sums(*arrays, k))
