"""Hot loops: tensors in, tensors out.

Each function has a Numba body here and a Triton body of the same name in `cuda/`. Inputs are
trusted: contiguous, on one device, and of the stated types.
"""

from . import bits, edges, entropy, hic, inference, models, text
from .adam import adam_step
from .blocks import copy_block, empty_block
from .decoder import decode
from .label_sums import bit_label_sums, sparse_label_sums
from .latent import MAX_LOG_SIGMA, latent_gradient, sample_latent
from .product import CUSPARSE_NODES, Terms, bit_product, sparse_product
from .replay import record
from .runtime import run_tasks, thread_count
from .sampled_decoder import decode_sampled
from .sampling import FRACTION_BITS, sample_dot_product
from .scan import scan_csr
from .tall import inner, mix

__all__ = [
    "CUSPARSE_NODES",
    "FRACTION_BITS",
    "MAX_LOG_SIGMA",
    "Terms",
    "adam_step",
    "bit_label_sums",
    "bit_product",
    "bits",
    "copy_block",
    "decode",
    "decode_sampled",
    "edges",
    "empty_block",
    "entropy",
    "hic",
    "inference",
    "inner",
    "latent_gradient",
    "mix",
    "models",
    "record",
    "run_tasks",
    "sample_dot_product",
    "sample_latent",
    "scan_csr",
    "sparse_label_sums",
    "sparse_product",
    "text",
    "thread_count",
]
