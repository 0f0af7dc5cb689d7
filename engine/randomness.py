"""Named random streams. Nothing here, or anywhere in the package, uses global random state."""

import hashlib

import numpy as np

from engine.errors import check_count


def stream_key(seed: int, *names: str | int) -> int:
    """A 63-bit Philox key for the stream that `names` pick out under `seed` (or another key)."""
    path = "\0".join(str(part) for part in (check_count("seed", seed, 0), *names))
    return int.from_bytes(hashlib.blake2b(path.encode(), digest_size=8).digest(), "little") >> 1


def generator(seed: int, *names: str | int) -> np.random.Generator:
    """A host generator for that stream."""
    return np.random.Generator(np.random.Philox(key=stream_key(seed, *names)))
