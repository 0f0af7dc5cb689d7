"""The VGAE's training step."""

from .adam import adam_step
from .decoder import decode
from .latent import MAX_LOG_SIGMA, latent_gradient, sample_latent
from .sampled_decoder import DRAWS, decode_sampled

__all__ = [
    "DRAWS",
    "MAX_LOG_SIGMA",
    "adam_step",
    "decode",
    "decode_sampled",
    "latent_gradient",
    "sample_latent",
]
