"""The adjacency operator."""

from . import graphs
from .blocks import copy_block, empty_block
from .label_sums import bit_label_sums, sparse_label_sums
from .product import CUSPARSE_NODES, Terms, bit_product, sparse_product
from .replay import record
from .sampling import FRACTION_BITS, sample_dot_product
from .tall import inner, mix

__all__ = [
    "CUSPARSE_NODES",
    "FRACTION_BITS",
    "Terms",
    "bit_label_sums",
    "bit_product",
    "copy_block",
    "empty_block",
    "graphs",
    "inner",
    "mix",
    "record",
    "sample_dot_product",
    "sparse_label_sums",
    "sparse_product",
]
