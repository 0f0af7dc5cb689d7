import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

from engine.report import fonts
from engine.report.plotting import panels, render, styled


@pytest.mark.parametrize(
    ("scale", "values", "expected"),
    [
        ("log", [0.01, 1000], {"0.01", "1", "100"}),
        ("log", [2, 6], {"2", "3", "4", "6"}),
        ("symlog", [-10, 100], {"−10", "0", "100"}),
    ],
)
def test_logarithmic_axes_are_labelled_with_plain_numbers(scale, values, expected):
    with styled():
        figure, grid = panels(size=(6, 1))
        grid[0, 0].set_xscale(scale)
        grid[0, 0].plot(values, [0, 1])
        render(figure, "png")
        labels = {label.get_text() for label in grid[0, 0].get_xticklabels(which="both")}
    assert expected <= labels
    assert not any("$" in label for label in labels)


@pytest.fixture
def installed(monkeypatch):
    """The list of the system's font files."""
    paths = []
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    fonts._installed_fonts.cache_clear()
    yield paths
    fonts._installed_fonts.cache_clear()


def write_font(path, characters):
    """Draws each of the characters as a triangle."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 800))
    pen.lineTo((800, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "triangle"], pen.glyph())
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(dict.fromkeys(map(ord, characters), "triangle"))
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (900, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": path.stem, "styleName": "Regular", "psName": path.stem})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


def draw_names():
    with styled():
        figure, grid = panels()
        grid[0, 0].bar(["東京", "Oslo"], [2, 1], label="한")
        grid[0, 0].legend()
        return grid[0, 0], render(figure, "png", "pdf")[1]


@pytest.mark.filterwarnings("error::UserWarning")
def test_names_are_drawn_in_whichever_installed_fonts_have_them(installed, tmp_path):
    (tmp_path / "broken.ttf").write_text("not a font")
    installed += [write_font(tmp_path / "Kanji.ttf", "東京"), str(tmp_path / "broken.ttf")]
    installed.append(write_font(tmp_path / "Hangul.ttf", "한"))
    axes, pdf = draw_names()
    assert axes.get_xticklabels()[0].get_text() == "東京"
    assert all(name in pdf for name in (b"Kanji", b"Hangul", b"DejaVuSans"))


def test_without_a_font_names_stay_distinct_and_one_warning_says_why(installed):
    with pytest.warns(UserWarning, match="install") as caught:
        axes, _ = draw_names()
    assert sum(each.category is UserWarning for each in caught) == 1
    assert [label.get_text() for label in axes.get_xticklabels()] == ["<6771><4EAC>", "Oslo"]
    assert axes.get_legend().get_texts()[0].get_text() == "<D55C>"
