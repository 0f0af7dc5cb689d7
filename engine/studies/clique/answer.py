"""What a clique experiment's rows say, in two sentences."""

import pandas as pd

from engine.inference import LEVEL
from engine.inference.power.settings import TARGET_POWER
from engine.studies.clique.design import KINDS, by_method


def clique_answer(results: pd.DataFrame, noiseless: bool) -> str:
    """For the largest n, and for pseudo-cliques if there are any, since they are the harder."""
    n = results["n"].max()
    results = results[results["n"] == n]
    kind = next(kind for kind in KINDS if kind in set(results["clique"]))
    findings = []
    for title, rows in by_method(results):
        threshold = rows.loc[rows["clique"] == "none", "aligned_distance"].quantile(1 - LEVEL)
        planted = rows[rows["clique"] == kind]
        moved = planted.assign(moved=planted["aligned_distance"] > threshold)
        means = moved.groupby("clique_size")[["moved", "aligned_auc"]].mean()
        if len(seen := means[means["moved"] >= TARGET_POWER]):
            findings.append(
                f"{seen.index[0]:,} nodes for {title} (AUC {seen['aligned_auc'].iloc[0]:.2f})"
            )
        else:
            findings.append(f"none up to {means.index[-1]:,} for {title}")
    answer = (
        f"At n = {n:,}, the smallest {KINDS[kind]} that moves the aligned embedding further than "
        f"the null control does, in {TARGET_POWER:.0%} of replicates, is: {'; '.join(findings)}."
    )
    if noiseless:
        answer += (
            " The two graphs differ only inside the clique, so even a random projection would "
            "find its nodes; noise=0.1 is the harder test."
        )
    return answer
