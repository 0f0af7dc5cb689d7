"""Hot loops: tensors in, tensors out.

Each function has a Numba body here and a Triton body of the same name in `cuda/`. Inputs are
trusted: contiguous, on one device, and of the stated types.
"""

from . import clustering, entropy, hic, inference, models, partitions
from .device.blocks import copy_block, empty_block
from .device.label_sums import bit_label_sums, sparse_label_sums
from .device.product import CUSPARSE_NODES, Terms, bit_product, sparse_product
from .device.replay import record
from .embedding.adam import adam_step
from .embedding.decoder import decode
from .embedding.latent import MAX_LOG_SIGMA, latent_gradient, sample_latent
from .embedding.sampled_decoder import decode_sampled
from .graph import bits
from .graph.scan import scan_csr
from .io import edges, text
from .linalg.tall import inner, mix
from .models.sampling import FRACTION_BITS, sample_dot_product
from .runtime import run_tasks, thread_count

__all__ = [
    "CUSPARSE_NODES",
    "FRACTION_BITS",
    "MAX_LOG_SIGMA",
    "Terms",
    "adam_step",
    "bit_label_sums",
    "bit_product",
    "bits",
    "clustering",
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
    "partitions",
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
