"""Compiled kernels on disk. Whatever is wrong with the cache costs a recompile, and nothing else.

Numba's own cache numbers its files through an index that processes race for, trusts what it
reads, and watches only the file that defines a function. Here a kernel has one file for each
signature and CPU, named after them, with a checksum that also covers every source it imports.
"""

import functools
import hashlib
import pickle
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite.binding import address_of_symbol
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_VERSIONS = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
# Kernels import each other only so, since a wheel renames their package.
_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._py_func, self._name = function, repr(function)
        self._sources = b""
        # Read as the kernel is imported, since an upgrade may replace the files before it runs.
        with suppress(OSError):
            self._sources = _sources_digest(Path(function.__code__.co_filename))

    @functools.cached_property
    def _impl(self) -> CompileResultCacheImpl:
        """Numba finds a writable folder, or raises RuntimeError. Late, as most kernels are idle."""
        return CompileResultCacheImpl(self._py_func)

    @property
    def cache_path(self) -> str:
        return self._impl.locator.get_cache_path()

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = self._path(signature, context.codegen()).read_bytes()
            checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum != self._checksum(signature, context.codegen(), content):
                return None
        except (OSError, RuntimeError):
            return None
        symbols, compiled = pickle.loads(content)
        rtsys.initialize(context)
        # This imports the whole compiler, which most machine code does not need in order to run.
        if not all(map(address_of_symbol, symbols)):
            context.refresh()
        return self._impl.rebuild(context, compiled)

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError, RuntimeError):
            if self._sources and self._impl.check_cachable(result):
                path = self._path(signature, result.codegen)
                content = dumps((_external_symbols(result), self._impl.reduce(result)))
                # A write that is cut short, or mixed with another process's, fails its checksum.
                path.unlink(missing_ok=True)
                path.write_bytes(self._checksum(signature, result.codegen, content) + content)

    def _key(self, signature: Any, codegen: Any) -> bytes:
        # A named tuple's type does not print the module of its class.
        records = list(_record_classes(signature))
        key = self._index_key(signature, codegen), self._impl.filename_base, records
        return repr((key, _VERSIONS, numba.config.BOUNDSCHECK)).encode()

    def _path(self, signature: Any, codegen: Any) -> Path:
        digest = hashlib.sha256(self._key(signature, codegen)).hexdigest()[:20]
        return Path(self.cache_path, f"{self._impl.filename_base}.{digest}.kernel")

    def _checksum(self, signature: Any, codegen: Any, content: bytes) -> bytes:
        # A named tuple brings its fields' order and its methods, from a file that the kernel
        # need not import.
        modules = (sys.modules.get(each.__module__) for each in _record_classes(signature))
        files = [Path(file) for each in modules if (file := getattr(each, "__file__", None))]
        sources = b"".join([self._sources, *map(_sources_digest, files)])
        return hashlib.sha256(sources + self._key(signature, codegen) + content).digest()


def _record_classes(types: Iterable[Any]) -> Iterator[type]:
    for each in types:
        if isinstance(each, numba.types.BaseNamedTuple):
            yield each.instance_class
        if isinstance(each, numba.types.BaseTuple):
            yield from _record_classes(each)


def _external_symbols(result: Any) -> list[str]:
    """What the machine code expects the process to define."""
    module = result.library._final_module
    declared = *module.functions, *module.global_variables
    return [each.name for each in declared if each.is_declaration and each.name[:5] != "llvm."]


@functools.cache
def _sources_digest(path: Path) -> bytes:
    """Of a source file and all that it imports from its own package, directly or not."""
    digests, waiting = {}, [path]
    while waiting:
        if (source := waiting.pop()) not in digests:
            digests[source], imported = _read_source(source)
            waiting += imported
    return hashlib.sha256(b"".join(digests.values())).digest()


@functools.cache
def _read_source(path: Path) -> tuple[bytes, list[Path]]:
    """Its digest, and the files that it imports."""
    content, candidates = path.read_bytes(), []
    for dots, module, names in _RELATIVE_IMPORT.findall(content.decode()):
        target = path.parents[len(dots) - 1].joinpath(*module.split("."))
        if not target.is_dir():
            candidates.append(target.with_suffix(".py"))
            continue
        candidates.append(target / "__init__.py")
        for name in re.findall(r"\w+", names):
            candidates += target / f"{name}.py", target / name / "__init__.py"
    return hashlib.sha256(content).digest(), [each for each in candidates if each.exists()]
