"""Text whose lines differ in length, cut into words by Arrow."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.arrays import Array
from engine.graph.tables.columns import arrow_of, long_string, matches, numpy_of
from engine.graph.tables.table import Table
from engine.io.sources import Source


@dataclass(frozen=True)
class Lines:
    """Pieces of text, whole lines or single words, each with the number of its line."""

    source: Source
    text: pa.Array
    numbers: Array

    def __len__(self) -> int:
        return len(self.text)

    def __getitem__(self, which: Any) -> "Lines":
        rows = np.arange(len(self))[which]
        return Lines(self.source, self.text.take(arrow_of(rows)), self.numbers[rows])

    def matching(self, pattern: str) -> Array:
        return matches(self.text, pattern)

    def without(self, pattern: str) -> "Lines":
        return Lines(self.source, pc.replace_substring_regex(self.text, pattern, ""), self.numbers)

    def words(self, separator: str | None = None) -> tuple["Lines", Array]:
        """Every word, and its place in its line."""
        spaced = separator in (None, " ")
        split = (
            pc.ascii_split_whitespace(self.text)
            if spaced
            else pc.split_pattern(self.text, separator)
        )
        lines = np.repeat(self.numbers, numpy_of(pc.list_value_length(split)))
        words = _filled(self.source, split.flatten(), lines)
        return words, np.arange(len(words)) - words.numbers.searchsorted(words.numbers)

    def table(self) -> Table:
        return Table(self.source, [pa.chunked_array([self.text])], None, self.numbers.item)

    def refuse(self, wrong: Array, problem: str) -> None:
        if wrong.any():
            raise self.source.error(problem, int(self.numbers[wrong.argmax()]))


def _filled(source: Source, text: pa.Array, numbers: Array) -> Lines:
    lines = Lines(source, pc.ascii_trim_whitespace(text), numbers)
    return lines if (kept := numpy_of(pc.binary_length(lines.text)) > 0).all() else lines[kept]


def lines_of(source: Source, comments: str = "") -> Lines:
    """The lines that hold anything, but for those that start with one of `comments`."""
    text = pc.split_pattern(long_string(source.with_line_feeds()), "\n").flatten()
    lines = _filled(source, text, np.arange(1, len(text) + 1))
    return lines[~lines.matching(f"^[{comments}]")] if comments else lines
