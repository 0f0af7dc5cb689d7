from engine.report.page import Section
from engine.report.plotting import panels, styled
from engine.report.rendering import rendered


def sections():
    for name, columns in ("many", 12), ("one", 1):
        with styled():
            figure, grid = panels(1, columns, (0.3, 0.5))
            figure.set_layout_engine("none")
            grid[0, 0].plot([1, 20, 300])
            grid[0, 0].yaxis.set_major_formatter(lambda x, _: f"${x:g}$")
        yield Section(name, name, figure=figure)
    yield Section("text", "No figure")


def test_a_worker_draws_what_this_process_would():
    here, shared = rendered(sections(), cores=1), rendered(sections(), cores=2)
    assert [each.name for each in shared] == ["many", "one", "text"]
    assert [each.files.get("png") for each in shared] == [each.files.get("png") for each in here]
    assert shared[0].files["pdf"].startswith(b"%PDF")
