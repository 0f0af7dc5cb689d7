import numpy as np
import pandas as pd
import pytest

from engine import InputError
from engine.studies.hic import blocks, real
from tests.sweeping import configure

TOY = (
    *("budget=quick", "replicates=1", "resamples=19", "n_bins=1200", "rival_windows=5"),
    *("block_counts=[2,8]", "block_size=6", "ratios=[1.5,20]", "scenarios=[nested,featureless]"),
)


def test_blocks_and_simulated_maps(sweep):
    folder = sweep("hic_domains", *TOY, "parts=[blocks,simulated]")
    results = pd.read_parquet(folder / "results.parquet")
    claims = results[results["part"] == "blocks"].set_index("reference")
    failing = set(claims.index[claims["holds"] < claims["cases"]])
    assert {"a merge raises H2", "adjacent shifts add"} <= failing
    assert not failing & {"a shift of one bin raises H2", "separate shifts add"}
    nested = results.query("dataset == 'nested' and reference == 'truth'").set_index("method")
    assert nested.loc["default", "f1"] > 0.95 > 0.5 > nested.loc["random", "f1"]
    assert nested.loc["default", "kept_after_cut"] >= 0.95
    page, merges = (folder / "report.html").read_text(), claims.loc["a merge raises H2"]
    assert f"a merge raises H2 in {merges['holds']:.0f} of {merges['cases']:.0f} cases" in page
    assert "simulated maps, the default caller has a mean F1 of" in page
    assert {"blocks.png", "simulated.png"} <= {path.name for path in (folder / "figures").iterdir()}


def test_real_maps(sweep, data_dir):
    folder = sweep("hic_domains", *TOY, "parts=real")
    results = pd.read_parquet(folder / "results.parquet")
    assert len(results.query("part == 'study'")) == 2 * 2 * 3
    evidence = results.query("part == 'evidence' and boundaries > 0")
    assert evidence["p_value"].between(1 / 20, 1).all()
    changes = pd.read_parquet(folder / "tables/real_changes.parquet")
    assert (changes.query("partition == 'H2 optimum'")["rise"] > 0).all()
    sample = real.load(None, "GM12878")
    assert (len(sample.peaks), sample.outer.tolist(), len(sample.inner)) == (27, [26, 47, 72], 18)


def test_a_real_chromosome(sweep, data_dir):
    folder = sweep("hic_domains", *TOY, "parts=chromosomes", "maps=[IMR90_chr2_40kb]")
    rows = (
        pd.read_parquet(folder / "results.parquet").set_index(["method", "reference"]).sort_index()
    )
    assert rows.loc[("default", "Arrowhead"), "f1"] >= 0.51
    assert rows.loc[("default", "halves"), "f1"] >= 0.85
    assert (
        rows.loc[("default", "null map"), "boundaries"]
        <= 2
        < rows.loc[("topdom", "null map"), "boundaries"]
    )
    assert rows.loc[("new boundaries", "planted"), "recall"] > 0.7
    f1 = rows.loc[("default", "Arrowhead"), "f1"]
    assert f"a mean F1 of {f1:.2f}," in (folder / "report.html").read_text()
    assert (folder / "figures/chromosomes.png").exists()


def test_merging_equal_blocks_matches_the_closed_form():
    k, size, ratio = 8, 6, 1.5
    merges = blocks.block_rows([size] * k, ratio).query("change == 'merge'")["rise"]
    within, between = ratio * (size - 1), size
    expected = 2 / k * (within - between * np.log2(k / 2)) / (within + (k - 1) * between)
    assert merges.to_numpy() == pytest.approx(expected)


def test_splitting_the_large_unequal_block_lowers_entropy():
    rows = blocks.block_rows(blocks.UNEQUAL_SIZES, blocks.UNEQUAL_RATIO)
    assert rows.query("change == 'split'")["rise"].min() == pytest.approx(-0.330, abs=5e-4)


def test_mistakes_are_refused_before_any_work(tmp_path):
    with pytest.raises(InputError, match="'smal' is not one of base"):
        configure("hic_domains", "scenarios=smal")
    with pytest.raises(InputError, match="sise"):
        configure("hic_domains", "+models.base.sise=3")
    with pytest.raises(InputError, match="parts="):
        configure("hic_domains", f"hic_dir='{tmp_path}'")[0].datasets()
