"""Rendering a report's figures on every core, while the later ones are still being made."""

import pickle
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import replace

import cloudpickle
from matplotlib.figure import Figure

from engine.processes import start_pool
from engine.report.page import Section
from engine.report.plotting import render, styled

_PANELS_WORTH_A_WORKER = 12  # A worker takes about as long to start as these take to draw.
_MOST_WORKERS = 8
_FORMATS = "png", "pdf"


def rendered(sections: Iterable[Section], cores: int) -> list[Section]:
    """The same sections, with their figures as PNG and PDF files."""
    listed: list[Section] = []
    running: dict[int, Future[dict[str, bytes]]] = {}
    pool = start_pool(min(cores, _MOST_WORKERS))  # Its processes start only when given work.
    try:
        for place, section in enumerate(sections):
            listed.append(section)
            if cores > 1 and section.figure and len(section.figure.axes) >= _PANELS_WORTH_A_WORKER:
                # Tick formatters may be lambdas, which pickle itself refuses.
                running[place] = pool.submit(_files_from_pickle, cloudpickle.dumps(section.figure))
        for place, section in enumerate(listed):
            if section.figure and place not in running:
                listed[place] = replace(section, files=_files(section.figure))
        for place, future in running.items():
            listed[place] = replace(listed[place], files=future.result())
        return listed
    finally:
        pool.shutdown(cancel_futures=True)


def _files(figure: Figure) -> dict[str, bytes]:
    with styled():
        return dict(zip(_FORMATS, render(figure, *_FORMATS), strict=True))


def _files_from_pickle(pickled: bytes) -> dict[str, bytes]:
    return _files(pickle.loads(pickled))
