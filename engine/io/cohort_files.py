"""Reading a table that lists graph files, each with its group."""

from pathlib import Path
from typing import NamedTuple

from engine.arrays import Array
from engine.graph.tables import headings
from engine.graph.tables.columns import as_text, numpy_of
from engine.graph.tables.table import Table
from engine.io.formats import TABLE_FORMATS, identify
from engine.io.sources import open_source
from engine.io.table_files import read_table

_FILES = "file", "files", "filename", "path", "filepath", "graph"
_GROUPS = "group", "groups", "condition", "class", "label"


class Cohort(NamedTuple):
    paths: list[Path]
    groups: Array
    subjects: Array | None


def read_cohort(path: Path, group: str | None = None, subject: str | None = None) -> Cohort:
    """Files are relative to the table's folder. Columns go by heading or by number from 1.

    The files are in the column headed so, or the first. Without `group`, the groups are in the
    column headed so, or the only other. Subjects are in `subject`, or in a column headed "subject".
    """
    source, format = identify(open_source(path), None, None)
    if format not in TABLE_FORMATS:
        raise source.error("this must be a table with a row for each graph: its file and its group")
    folder = path.expanduser().parent
    table = read_table(source, format, header=False)
    if format != "parquet" and not any(
        (folder / str(cells[0].as_py())[:250]).is_file() for cells in table.columns
    ):
        table = read_table(source, format, header=True)
    files = _headed(table, _FILES) or 0
    subjects = _headed(table, ("subject",)) if subject is None else table.pick(subject)
    groups = _headed(table, _GROUPS) if group is None else table.pick(group)
    if groups is None:
        if len(others := [at for at in table.filled() if at not in (files, subjects)]) != 1:
            raise source.error("name the column of groups with the group option")
        groups = others[0]

    def column(at: int, what: str) -> Array:
        return numpy_of(as_text(table.require(at, what)))

    paths, seen = [folder / Path(name).expanduser() for name in column(files, "file")], set()
    for row, each in enumerate(paths):
        if not each.is_file():
            raise table.error(f"there is no file {each}", row)
        if each.resolve() in seen:
            raise table.error(f"{each.name} is listed twice", row)
        seen.add(each.resolve())
    return Cohort(
        paths, column(groups, "group"), None if subjects is None else column(subjects, "subject")
    )


def _headed(table: Table, words: tuple[str, ...]) -> int | None:
    found = (at for word in words for at in headings.find(table.header or (), (word,)))
    return next(found, None)
