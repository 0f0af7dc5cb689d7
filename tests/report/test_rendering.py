from functools import partial

import pandas as pd

from engine.report.page import Section
from engine.report.rendering import rendered
from engine.studies.clique.figures import _spectra


def test_workers_draw_what_this_process_would():
    spectra = pd.DataFrame(
        {"clique": ["original", "full"], "size": [None, "sqrt"], "clique_size": 9, "rank": 1}
    )
    sections = [Section("text", "No figure")] + [
        Section(str(top), "", figure=partial(_spectra, spectra.assign(singular_value=top), "full"))
        for top in range(1, 7)
    ]
    shared = rendered(sections, cores=2)
    assert [each.name for each in shared] == ["text", *"123456"]
    assert shared[4].files["png"] == sections[4].rendered("png").files["png"]
    assert shared[4].files["png"] != shared[5].files["png"]
    assert shared[4].files["pdf"].startswith(b"%PDF")


def test_workers_do_not_wait_for_torch(python):
    imports = "import sys, engine.processes, engine.studies.clique.figures"
    python("-c", f"{imports}; assert 'torch' not in sys.modules")
