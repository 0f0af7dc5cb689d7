"""Batches of labels on a GPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from engine.device.tensors import shared_tensor, to_tensor

_INTEGERS = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


def integer_tensor(labels: Any) -> Tensor | None:
    """A torch or CuPy array as a tensor on the same memory, if it holds integers."""
    tensor = shared_tensor(labels)
    return tensor if tensor.dtype in _INTEGERS else None


def uploaded(rows: Any, gpu: torch.device) -> Tensor:
    return to_tensor(rows, gpu) if isinstance(rows, np.ndarray) else rows.to(gpu).contiguous()


def ranks(rows: Tensor) -> Tensor:
    """Each label's place among its row's distinct labels. −1 stays."""
    ordered, order = rows.sort(1)
    places = (ordered.diff(dim=1, prepend=ordered[:, :1]) != 0).cumsum(1)
    return torch.empty_like(rows).scatter_(1, order, places).masked_fill_(rows == -1, -1)
