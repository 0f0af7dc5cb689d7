"""What the package raises, and the checks that public functions share."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """The input or an option is at fault. Commands print the message without a traceback."""


class ConvergenceWarning(RuntimeWarning):
    """An iteration stopped at its limit; the result says how far it got."""


class DeviceWarning(UserWarning):
    """There is a GPU that the kernels cannot use, so `device="auto"` took the CPU."""


class GraphWarning(UserWarning):
    """A graph was changed to suit a method, for instance by dropping directions."""


def check_count(name: str, value: Any, least: int = 1, most: int | None = None) -> int:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or value < least or (most is not None and value > most):
        bounds = f"of at least {least}" if most is None else f"from {least} to {most}"
        raise InputError(f"{name} must be a whole number {bounds}, not {value!r}")
    return int(value)


def check_positive(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a positive number, not {value!r}")
    return float(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
