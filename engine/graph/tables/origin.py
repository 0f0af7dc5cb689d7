"""Where a table came from, for its errors and notes."""

import warnings
from dataclasses import dataclass

from engine.errors import GraphWarning, InputError


@dataclass(frozen=True)
class Origin:
    name: str  # As the user gave it.

    def error(self, problem: str, line: int | None = None) -> InputError:
        return InputError(f"{self.name}{f', line {line}' if line else ''}: {problem}")

    def note(self, remark: str) -> None:
        warnings.warn(f"{self.name}: {remark}", GraphWarning, stacklevel=2)
