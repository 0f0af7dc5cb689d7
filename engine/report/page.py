"""A report as one HTML file that needs nothing else."""

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from engine.report.plotting import render, styled


@dataclass(frozen=True)
class Section:
    """A heading and a paragraph of plain text, over a figure, a table or both."""

    name: str  # The stem of its files, and its anchor.
    title: str
    text: str = ""
    figure: Figure | Callable[[], Figure] | None = None  # A function may run in a worker.
    table: pd.DataFrame | None = None
    files: Mapping[str, bytes] = field(default_factory=dict)  # The figure, by format.
    inches: float = 0.0  # Their width.

    def rendered(self, *formats: str) -> Self:
        """With the files in place of the figure."""
        if self.figure is None:
            return self
        with styled():
            figure = self.figure() if callable(self.figure) else self.figure
            files = dict(zip(formats, render(figure, *formats), strict=True))
        return replace(self, figure=None, files=files, inches=figure.get_figwidth())


def _cell(value: Any) -> str:
    if value is None or value is pd.NA or (isinstance(value, float) and value != value):
        return "–"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def render_page(
    title: str, introduction: str, sections: Sequence[Section], facts: Mapping[str, Any]
) -> str:
    """`facts` close the page as a list of how it was made. All text is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("engine.report", "."), autoescape=True
    )
    environment.filters.update(cell=_cell, base64=lambda data: base64.b64encode(data).decode())
    sections = [section.rendered("png") for section in sections]
    return environment.get_template("page.html").render(
        title=title, introduction=introduction, sections=sections, facts=facts
    )
