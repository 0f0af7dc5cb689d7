import pytest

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
