"""Finding and calling a function that a user supplied, with any failure put down to it by name."""

import importlib
import inspect
import os
import pkgutil
import re
import runpy
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from engine.errors import InputError

_REFERENCE = re.compile(r"(?P<home>[^\W\d][\w.]*|.+\.py):(?P<attribute>[^\W\d]\w*(\.\w+)*)")
_SEEDS = 2**31  # NumPy's legacy generator, scikit-learn and C libraries all take these.


class MethodError(InputError):
    """A user's function raised, or returned something unusable."""


@dataclass(frozen=True)
class NamedMethod:
    name: str
    method: Any  # The name of a built-in method, a function or a scikit-learn estimator.

    @property
    def built_in(self) -> bool:
        return isinstance(self.method, str)


def is_reference(text: Any) -> bool:
    """Whether it reads `module:function` or `file.py:function`. Imports nothing."""
    return isinstance(text, str) and _REFERENCE.fullmatch(text) is not None


def imported(reference: str) -> Any:
    """What `module:function` or `file.py:function` names. A module may be in the working folder."""
    home, _, attribute = reference.rpartition(":")
    with blamed(f"importing {reference}"):
        if home.endswith(".py"):
            path = Path(home).expanduser().resolve()
            _search_last(str(path.parent))
            first, *rest = attribute.split(".")
            if first not in (names := _names_in(path, path.stat().st_mtime_ns)):
                raise AttributeError(f"{home} defines no {first!r}")
            found = names[first]
            for name in rest:
                found = getattr(found, name)
            return found
        _search_last(os.getcwd())
        return pkgutil.resolve_name(reference)


def _search_last(folder: str) -> None:
    # Last, so that a stray file there cannot stand in for an installed library.
    if folder not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()


@cache
def _names_in(path: Path, modified: int) -> dict[str, Any]:
    return runpy.run_path(str(path), run_name=path.stem)


@contextmanager
def blamed(subject: str) -> Iterator[None]:
    """Turn whatever the user's code raises into a `MethodError` that starts with `subject`."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise MethodError(f"{subject} raised {type(error).__name__}: {error}") from error


def name_of(method: Any) -> str:
    """What tables call a name, a reference, a function or an estimator."""
    if isinstance(method, str):
        return method
    if isinstance(method, partial):
        return name_of(method.func)
    return getattr(method, "__name__", type(method).__name__).strip("<>")


def named(methods: Any) -> dict[str, Any]:
    """One method, a list or a dict, by name. Unlike methods of one name are numbered."""
    if isinstance(methods, Mapping):
        found = {str(name): method for name, method in methods.items()}
    else:
        single = isinstance(methods, str) or hasattr(methods, "fit")
        found = {}
        for method in methods if isinstance(methods, Iterable) and not single else [methods]:
            name, number = name_of(method), 1
            while name in found and found[name] != method:
                number += 1
                name = f"{name_of(method)} {number}"
            found[name] = method
    if not found:
        raise InputError("methods must hold at least one method")
    return found


def open_arguments(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The arguments that may be given by name, and that no `partial` has fixed."""
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):  # Some compiled functions have no signature.
        return {}
    fixed = function.keywords if isinstance(function, partial) else {}
    return {
        name: each
        for name, each in parameters.items()
        if name not in fixed and each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    }


def seed_argument(function: Callable[..., Any], seed: int) -> dict[str, int]:
    """`seed=`, if the function takes it."""
    return {"seed": seed % _SEEDS} if "seed" in open_arguments(function) else {}


def fresh_estimator(estimator: Any, seed: int) -> Any:
    """An unfitted copy, with `seed` for each `random_state` that was left open."""
    from sklearn.base import clone

    copy = clone(estimator() if isinstance(estimator, type) else estimator, safe=False)
    options = copy.get_params() if hasattr(copy, "get_params") else {}
    for name, value in options.items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            copy.set_params(**{name: seed % _SEEDS})
    return copy


def runnable(method: Any, subject: str, fitting: str) -> Any:
    """A function, or an estimator that has the method `fitting`; imported if it is a reference."""
    method = imported(method) if isinstance(method, str) else method
    if not (callable(method) or hasattr(method, fitting)):
        kind = type(method).__name__
        raise InputError(f"{subject} must be a function or have {fitting}, but it is a {kind}")
    return method
