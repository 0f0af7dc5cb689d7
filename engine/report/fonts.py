"""Drawing users' names in scripts that Matplotlib's font lacks, such as Chinese and Japanese."""

import functools
import warnings
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text


def cover_all_text(figure: Figure) -> None:
    """Fall back on installed fonts. What none of them has is spelled out, in place of a box."""
    for axis in figure.findobj(Axis):
        axis.get_ticklabels()  # Ticks get their text only when it is asked for.
    texts = figure.findobj(Text)
    lacking = {ord(each) for text in texts for each in text.get_text() if each.isprintable()}
    lacking -= _covered(font_manager.findfont(font_manager.FontProperties()), lacking)
    coverage, families = {path: _covered(path, lacking) for path in _installed_fonts()}, []
    while any(covered & lacking for covered in coverage.values()):
        path = max(coverage, key=lambda each: len(coverage[each] & lacking))
        lacking -= coverage[path]
        families.append(_family_of(path))
    for text in texts:
        text.set_fontfamily([*text.get_fontfamily(), *families])
    if lacking:
        _spell_out(figure, {code: f"<{code:04X}>" for code in lacking})
        warnings.warn(
            "no installed font has all the characters of the names, so figures show Unicode "
            "numbers for some; install one that does, such as Noto Sans CJK",
            stacklevel=1,
        )


def _spell_out(figure: Figure, spellings: dict[int, str]) -> None:
    for axis in figure.findobj(Axis):
        labels = [label.get_text() for label in axis.get_ticklabels()]
        if (spelled := [label.translate(spellings) for label in labels]) != labels:
            axis.set_ticks(axis.get_ticklocs(), spelled)
    for text in figure.findobj(Text):
        text.set_text(text.get_text().translate(spellings))


@functools.cache
def _installed_fonts() -> list[str]:
    """Regular faces first. Matplotlib's own list misses fonts installed since it was made."""
    faces = {}
    for path in font_manager.findSystemFonts():
        with suppress(OSError, RuntimeError):  # Not a font that FreeType can read or scale.
            face = font_manager.ttfFontProperty(FT2Font(path))
            # A last-resort font has a box for every character.
            if "lastresort" not in face.name.lower().replace(" ", ""):
                faces[path] = face.style != "normal", face.weight != 400, "Sans" not in face.name
    return sorted(faces, key=lambda path: (faces[path], path))


def _covered(path: str, characters: set[int]) -> set[int]:
    return set(filter(FT2Font(path).get_char_index, characters))


@functools.cache
def _family_of(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return FT2Font(path).family_name
