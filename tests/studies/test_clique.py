import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from engine import load_dataset
from engine.studies.clique.measures import auc
from tests.sweeping import configure

COLUMNS = (
    "n clique size clique_size method dim replicate distance relative_distance max_row_distance "
    "auc aligned_distance aligned_auc"
)
# Distance, its s.d. and AUC over 20 replicates of float64 ARPACK, at n = 900 and d = 2.
REFERENCE = {
    ("shared", "pseudo", "sqrt"): (0.242, 0.021, 1.00),
    ("shared", "pseudo", "n34"): (11.60, 1.07, 0.92),
    ("shared", "full", "sqrt"): (0.311, 0.041, 1.00),
    ("shared", "full", "fifth"): (13.54, 0.37, 0.92),
    ("independent", "pseudo", "sqrt"): (2.37, 0.05, 0.57),
    ("independent", "pseudo", "n34"): (11.70, 1.12, 0.92),
    ("independent", "full", "sqrt"): (2.36, 0.05, 0.64),
    ("independent", "full", "fifth"): (13.61, 0.35, 0.91),
}


def rows(experiment, *overrides, device="cpu", together=True):
    study = configure(experiment, *overrides)[0]
    batches = [study.cells()] if together else [[cell] for cell in study.cells()]
    tables = [each for cells in batches for each in study.run(cells, torch.device(device))]
    return pd.concat([each["results"] for each in tables], ignore_index=True)


@pytest.mark.parametrize("coupling", ["shared", "independent"])
def test_reference_distances(coupling, device):
    found = rows(
        *("clique_rdpg", "n=900", "methods=ase", "dims=2", "replicates=10"),
        *("sizes=[sqrt,n34,fifth]", f"coupling={coupling}"),
        device=device,
    )
    groups, error = found.groupby(["clique", "size"]), np.sqrt(1 / 10 + 1 / 20)
    for (of, *planting), (distance, spread, area) in REFERENCE.items():
        if of == coupling:
            part = groups.get_group(tuple(planting))
            assert part["distance"].mean() == pytest.approx(distance, abs=3 * spread * error)
            assert part["auc"].mean() == pytest.approx(
                area, abs=0.005 + 3 * part["auc"].std() * error
            )
    null = found[found["clique"] == "none"]
    assert len(null) == 10
    assert null[["size", "auc"]].isna().all(axis=None)
    assert (null["distance"] == 0).all() == (coupling == "shared")


def test_a_row_depends_on_its_own_coordinates_alone(device):
    common = "clique_labeled", "n=170", "replicates=2", "epochs=20", "cliques=full"
    methods = "methods=[ase,gee_modularity,gee_cpm,gee_labels,vgae]"
    whole = rows(*common, methods, "sizes=[log,fifth]", device=device)
    part = rows(*common, methods, "sizes=fifth", "dims=3", device=device, together=False)
    kept = whole[(whole["size"].fillna("") != "log") & (whole["dim"].fillna(3) == 3)]
    pd.testing.assert_frame_equal(part, kept.reset_index(drop=True), rtol=1e-4)
    assert set(part["method"]) == {"ase", "gee_modularity", "gee_cpm", "gee_labels", "vgae"}


def test_gee_on_email_moves_by_the_added_edges(data_dir):
    study = configure("clique_email", "replicates=1", "methods=gee_labels", "sizes=sqrt")[0]
    (tables,) = study.run(study.cells(), torch.device("cpu"))
    nodes = tables["nodes"].query("clique == 'full'")
    graph, labels = load_dataset("email_eu")
    member = nodes["member"].to_numpy()
    added = np.outer(member, member) * (1 - np.eye(1005) - graph.to_scipy().toarray())
    moves = added @ (np.eye(42)[labels] / np.bincount(labels))
    assert member.sum() == 32
    np.testing.assert_allclose(nodes["squared_distance"], (moves**2).sum(1), atol=1e-12)
    assert tables["results"]["distance"].tolist() == pytest.approx([np.linalg.norm(moves), 0])


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=30))
def test_auc_matches_sklearn_with_ties(pairs):
    scores, members = map(torch.tensor, zip((2, True), (3, False), *pairs, strict=True))
    assert auc(scores, members).item() == pytest.approx(roc_auc_score(members, scores))


def test_the_outputs_of_a_run(sweep):
    folder = sweep(
        *("clique_rdpg", "n=[40,60]", "replicates=2", "epochs=3", "dims=2"),
        *("cliques=pseudo", "sizes=sqrt", "methods=[ase,vgae]"),
    )
    results = pd.read_parquet(folder / "results.parquet")
    assert set(COLUMNS.split()) <= set(results)
    assert len(results) == 2 * 2 * 2 * 2
    summary = pd.read_csv(folder / "summary.csv").set_index(["n", "clique", "method"])
    means = results.groupby(["n", "clique", "method"])["distance"].mean()
    np.testing.assert_allclose(summary["distance_mean"].sort_index(), means)
    names = "distance_pseudo", "localisation_pseudo", "singular_values_pseudo", "nodes_pseudo_d2"
    figures = {path.name for path in (folder / "figures").iterdir()}
    assert {f"{name}.{kind}" for name in names for kind in ("png", "pdf")} <= figures
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert page.count('src="') == page.count('src="data:image/png') == len(names)


def test_the_email_report_has_its_table(sweep, data_dir):
    folder = sweep("clique_email", "replicates=1", "sizes=sqrt", "methods=gee_labels")
    assert "32 (√n)" in (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.triton
def test_a_tiny_sweep_gives_the_same_rows_with_either_body(monkeypatch, device):
    from kernels import runtime

    if device.type == "cpu" and not runtime._FORCE_TRITON:
        pytest.skip("needs a GPU or Triton's interpreter; tests/test_triton.py runs it")
    design = "n=33", "replicates=1", "cliques=full", "sizes=fifth", "dims=2", "epochs=2"
    found = rows("clique_labeled", *design, device=device)
    monkeypatch.setattr(runtime, "_FORCE_TRITON", False)
    pd.testing.assert_frame_equal(found, rows("clique_labeled", *design), rtol=1e-3, atol=1e-6)
