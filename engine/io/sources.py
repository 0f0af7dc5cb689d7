"""A user's file as bytes: opened, decompressed and decoded."""

import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import pyarrow as pa
from zlib_ng import gzip_ng, zlib_ng

from engine.errors import InputError
from engine.graph.tables.origin import Origin

MAX_BYTES = 8 << 30
MAX_DECLARED_NODES = 50_000_000  # A few bytes of header can declare any number.
_CHUNK = 1 << 24
_ARROW_CODECS = {".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_REFUSED = {
    (".pkl", ".pickle", ".gpickle", ".pt", ".pth"): "pickles can run code, so they are not read",
    (".tar", ".tgz", ".7z", ".rar"): "unpack this archive, and give the file inside",
    (".dot", ".gv", ".h5", ".rds", ".rdata", ".xgmml", ".cys", ".gephi"): (
        "this format is not read; save it as CSV, Parquet, GraphML, GML, Pajek or Matrix Market"
    ),
}


@dataclass(frozen=True)
class Source(Origin):
    suffix: str  # In lower case, of the file inside any compression.
    data: bytes
    first_line: int = 1  # Above 1 for a later piece of a streamed file.

    def line_at(self, offset: int) -> int:
        return len(re.findall(rb"\r\n?|\n", self.data[:offset])) + self.first_line

    def with_line_feeds(self) -> bytes:
        return re.sub(rb"\r\n?", b"\n", self.data) if b"\r" in self.data else self.data

    def check_declared(self, n_nodes: int) -> int:
        if n_nodes > MAX_DECLARED_NODES:
            raise self.error(f"{n_nodes:,} nodes are declared; the limit is {MAX_DECLARED_NODES:,}")
        return n_nodes

    def check_count(self, things: str, declared: int, listed: int) -> None:
        # Some files count an edge in both directions, though they list it once.
        if declared not in (listed, 2 * listed, listed / 2):
            self.note(f"{declared:,} {things} are declared, but {listed:,} are listed")

    def check_archive(self) -> None:
        """Workbooks and .npz files are zip archives, whose members may be far larger."""
        with zipfile.ZipFile(io.BytesIO(self.data)) as archive:
            _check_size(self.name, sum(member.file_size for member in archive.infolist()))

    def decoded(self, encoding: str | None = None) -> "Source":
        """The same text in UTF-8, with no byte-order mark."""
        if encoding is None and self.data.isascii() and b"\0" not in self.data:
            return self
        advice = "save it as UTF-8 or set the encoding option, such as cp1252 or utf-16"
        try:
            text = self.data.decode(encoding or "utf-8")
        except UnicodeDecodeError as error:
            problem = f"this is not {encoding or 'UTF-8'} text; {advice}"
            raise self.error(problem, self.line_at(error.start)) from None
        except (LookupError, UnicodeError):
            raise InputError(f"{encoding!r} is not a text encoding") from None
        source = replace(self, data=text.replace("\ufeff", "").encode())
        if (offset := source.data.find(b"\0")) >= 0:
            raise self.error(f"a NUL byte is not text; {advice}", source.line_at(offset))
        return source


def open_source(path: str | os.PathLike[str]) -> Source:
    """Read a file or pipe whole. .gz, .bz2, .xz, .zst, .lz4 and a .zip of one file are unpacked."""
    return joined(chunks_of(path, limited=True))


def joined(chunks: Iterator[Source]) -> Source:
    first = next(chunks)
    content = io.BytesIO(first.data)  # Which copies nothing, unless there is more.
    content.seek(0, io.SEEK_END)
    for chunk in chunks:
        content.write(chunk.data)
        _check_size(first.name, content.tell())
    return Source(first.name, first.suffix, content.getvalue())


def chunks_of(path: str | os.PathLike[str], limited: bool = False) -> Iterator[Source]:
    """The unpacked content in runs of bytes, of which there is at least one."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"a file name is needed, not {type(path).__name__}")
    name, file = os.fspath(path), Path(path).expanduser()
    size, check = 0, partial(_check_size, name) if limited else lambda _: None
    try:
        check(stored := file.stat().st_size)
        with file.open("rb") as raw:
            inner, stream = _unpacked(name, PurePath(file.name.lower()), raw, check)
            for suffixes, why in _REFUSED.items():
                if inner.suffix in suffixes:
                    raise Origin(name).error(why)
            # One read of a whole plain file saves copying it.
            while data := stream.read(max(_CHUNK, stored * (limited and stream is raw))):
                check(size := size + len(data))
                yield Source(name, inner.suffix, data)
    except (
        OSError,
        EOFError,
        RuntimeError,
        lzma.LZMAError,
        zipfile.BadZipFile,
        zlib.error,
        zlib_ng.error,
    ) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{name} cannot be read: {reason}") from None
    if not size:
        raise Origin(name).error("the file is empty")


def _unpacked(
    name: str, inner: PurePath, raw: Any, check: Callable[[int], None]
) -> tuple[PurePath, Any]:
    if inner.suffix == ".gz":
        return PurePath(inner.stem), gzip_ng.GzipNGFile(fileobj=raw)
    if inner.suffix in _ARROW_CODECS:
        return PurePath(inner.stem), pa.input_stream(raw, _ARROW_CODECS[inner.suffix])
    if inner.suffix == ".xz":
        return PurePath(inner.stem), lzma.LZMAFile(raw)
    if inner.suffix != ".zip":
        return inner, raw
    archive = zipfile.ZipFile(raw if raw.seekable() else io.BytesIO(raw.read()))
    # macOS adds a hidden twin of each file.
    members = [each for each in archive.namelist() if not re.search(r"(^|/)(\.[^/]*)?$", each)]
    if len(members) != 1:
        listed = ", ".join(members[:5])
        raise InputError(f"{name} holds {len(members)} files ({listed}); unpack the one to read")
    check(archive.getinfo(members[0]).file_size)
    return PurePath(members[0].lower()), archive.open(members[0])


def _check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} holds more than the limit of {MAX_BYTES / 2**30:g} GiB")
