"""The checkout's `kernels` folder. In a wheel, the folder itself stands here."""

import sys
from typing import TYPE_CHECKING

import kernels

if TYPE_CHECKING:
    from kernels import *  # noqa: F403

sys.modules[__name__] = kernels
