"""The constants of the power analysis."""

from typing import NamedTuple

TARGET_POWER = 0.8
MAX_SIZE = 3000  # A planted group has size² entries.
MAX_DRAWS = 100_000


class Settings(NamedTuple):
    # Draws with nothing planted, for each replicate and at least. With under 60, the threshold
    # may well lie above them all, so that no interval excludes a power of 0.
    null_draws_per_replicate: float = 2.5
    least_null_draws: int = 100
    # The search doubles from this size, and stops once the threshold is known to this share.
    first_size: int = 4
    size_resolution: float = 0.05
    usual_sizes: int = 7  # How many it tries, for the progress bar.
    kept_bytes: int = 1 << 30  # Of embedded first copies, which serve every size.

    # The angle to the exact eigenvectors. A tenth of the edges moves them by about 0.1.
    tolerance: float = 1e-3

    gee_rounds: int = 10  # Of reassigning nodes. In a sparse graph a few never settle.
    vgae_epochs: int = 50  # On each copy. Adam's default steps then reach the weights' own size.


SETTINGS = Settings()
