import pytest

from engine import read_graph


@pytest.fixture
def read(tmp_path):
    def run(content, name="graph.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_graph(tmp_path / name, **options)

    return run
