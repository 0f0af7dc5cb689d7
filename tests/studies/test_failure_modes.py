import numpy as np
import pandas as pd
import pytest
from scipy import stats

from engine import InputError
from engine.studies.entropy.alpha_choice import alpha_gains
from tests.sweeping import configure


def test_each_family_shows_its_mode(sweep):
    levels = "f1_mixing=0.02", "f2_groups=40", "f3_across=1", "f4_exponents=2.1", "lfr_mu=0.3"
    folder = sweep("failure_modes", "budget=quick", "n=200", "alphas=0.1", *levels)
    flags = pd.read_parquet(folder / "tables" / "flags.parquet").groupby("family").mean()
    assert all(flags.loc[mode, mode] == 1 for mode in ("F1", "F2", "F3", "F4"))
    plain = pd.read_csv(folder / "summary.csv").query("alpha == 0").set_index(["family", "method"])
    assert plain.nmi["F1", "entropy_fixed"] > 0.95 > 0.7 > plain.nmi["F1", "entropy_free"]
    assert plain.h2_less_labels["F3", "entropy_fixed"] < -0.5


def test_alpha_is_chosen_on_the_tuning_graphs_alone():
    noise = np.random.default_rng(0).normal(0, 0.01, 5)
    gains = {"F4": [0, 0.1, 0.05], "cora": [0, -0.2, 0.3]}
    rows = [
        (family, 0.0, index, "entropy_fixed", alpha, 0.1 * index + gain + alpha * noise[index])
        for family, each in gains.items()
        for alpha, gain in enumerate(each)
        for index in range(5)
    ]
    results = pd.DataFrame(rows, columns=["family", "level", "replicate", "method", "alpha", "nmi"])
    chosen = alpha_gains(results.assign(ari=0.0), ["F4"]).query("chosen").set_index("graphs")
    assert chosen.alpha.to_dict() == {"real": 1, "tuning": 1}
    low, high = stats.ttest_1samp(noise - 0.2, 0).confidence_interval()
    assert chosen.nmi_gain["real"] == pytest.approx((low + high) / 2)
    assert chosen.nmi_interval["real"] == pytest.approx((high - low) / 2)


def test_groups_of_one_node_are_refused_before_any_work():
    with pytest.raises(InputError, match="f2_groups"):
        configure("failure_modes", "f2_groups=400")[0].cells()
