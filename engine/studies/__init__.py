"""One module for each experiment: its cells, its rows and its figures."""

from engine.studies.base import Axis, Cell, Count, Study, Tables

__all__ = ["Axis", "Cell", "Count", "Study", "Tables"]
