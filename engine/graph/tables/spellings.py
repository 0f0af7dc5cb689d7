"""How cells are spelt. Names that look mistyped or mangled are pointed out, and never changed."""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from engine.graph.tables.columns import matches, numpy_of
from engine.graph.tables.origin import Origin

MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "#n/a"})
PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
# A spreadsheet runs a cell that starts like this, unless it is only a signed number.
FORMULA_START = r"(\s*[=+\-@]|[\t\r])"
SPREADSHEET_ERROR = r"#(N/A|REF!|DIV/0!|VALUE!|NAME\?|NUM!|NULL!)"
_ROUNDED = r"\d(\.\d+)?E\+\d\d"
_DATED = r"\d\d?-(Mar|Sep|Oct|Dec)|\d{4}-\d\d-\d\d"  # What becomes of genes such as SEPT2.
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_MOSTLY = 0.9


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def note_doubtful_spellings(source: Origin, names: pa.Array, things: str) -> None:
    """`names` are distinct strings, and `things` says what they name, as in "nodes"."""
    digits = pc.ascii_is_decimal(names)
    if pc.all(digits).as_py():
        return
    mangled = matches(names, f"^({SPREADSHEET_ERROR}|{_ROUNDED}|{_DATED})$")
    if mangled.any() and not matches(names, f"^({_DATED})$").all():
        example = names[int(mangled.argmax())].as_py()
        source.note(f"{example!r} looks like a spreadsheet's doing, and may merge several {things}")
    elif pair := _lookalikes(names):
        # Escapes show a difference that the eye cannot see.
        source.note(f"{pair[0]!a} and {pair[1]!a} look alike, but were read as different {things}")
    elif pc.mean(digits).as_py() >= _MOSTLY:
        stray = names.filter(pc.invert(digits))[0].as_py()
        source.note(f"most {things} are numbers, but one is {stray!r}")


def _lookalikes(names: Any) -> list[str]:
    """Two names that differ only in case, Unicode form, punctuation around them or a last ".0"."""
    plain = pc.all(pc.string_is_ascii(names)).as_py()
    folded = pc.ascii_lower(names) if plain else pc.utf8_lower(pc.utf8_normalize(names, "NFKD"))
    folded = pc.ascii_trim(pc.ascii_rtrim(folded, "."), " ()[]{}:;,'")
    if pc.any(pc.ends_with(folded, ".0")).as_py():
        folded = pc.replace_substring_regex(folded, r"^(\d+)\.0$", r"\1")
    if folded.equals(names):
        return []
    counts = folded.value_counts()
    if not (shared := numpy_of(counts.field("counts")) > 1).any():
        return []
    return names.filter(pc.equal(folded, counts.field("values")[shared.argmax()]))[:2].to_pylist()
