"""An audit in plain words."""

from engine.clustering.objectives import Objective
from engine.inference.audit.candidates import ROUND_OFF
from engine.inference.audit.failure_modes import FailureMode
from engine.inference.audit.margins import Margin, Recovery
from engine.inference.audit.structure import Structure

# By the least ARI. Hubert and Arabie's index is 0 by chance, whatever the number of groups.
GRADES = {
    0.8: "recovers the labels closely",
    0.5: "recovers much of the labels",
    0.1: "recovers the labels only in part",
    0.02: "hardly recovers the labels",
    -1.0: "does not recover the labels",
}
_CLOSE = max(GRADES)


def describe(
    objective: Objective,
    verdicts: dict[str, str],
    margins: dict[str, Margin],
    checks: dict[str, Structure],
    modes: dict[str, FailureMode],
    weighted: bool,
) -> str:
    """One finding a line."""
    lines = (
        _recovery(objective, margins["free"].recovery, margins["fixed"].recovery) if margins else []
    )
    for name, found in margins.items():
        lines.append(_verdict(objective, verdicts[name], found, checks.get(name)))
    lines.append(_structure(objective, checks["free"]))
    if weighted and checks["free"].finding == "none":
        lines[-1] += " The heaviest edges decide this; rescale by rank to test the rest too."
    lines += [
        f"Known risk {code}, {mode.name}: {mode.text}."
        for code, mode in modes.items()
        if mode.present
    ]
    return "\n".join(lines)


def _recovery(objective: Objective, free: Recovery, fixed: Recovery) -> list[str]:
    grade, if_told = (
        next(GRADES[low] for low in GRADES if each.ari >= low) for each in (free, fixed)
    )
    subject = objective.title[0].upper() + objective.title[1:]
    told = (
        f"it {if_told} (ARI {fixed.ari:z.2f})" if if_told != grade else f"ARI is {fixed.ari:z.2f}"
    )
    return [
        f"{subject} {grade}: its best partition found has {free.k:,} group{'s' * (free.k > 1)}, at "
        f"ARI {free.ari:z.2f} and NMI {free.nmi:.2f}. Held to {fixed.k:,} groups, {told}.",
        f"The labels' own {objective.quantity} is {free.attained:z.0%} of the way from that of "
        "shuffled labels to the best.",
    ]


def _verdict(objective: Objective, verdict: str, found: Margin, check: Structure | None) -> str:
    where = "With any number of groups" if found.k is None else f"With exactly {found.k:,} groups"
    far = f"{found.eta:.2f} bits of VI or more from the labels"
    amount = f"{abs(found.value):.3g}{' bits' * objective.in_bits} in {objective.quantity}"
    if verdict == "misleads":
        finding = f"{objective.title} misleads"
        if found.recovery.ari >= _CLOSE:
            finding = "the match is not exact, so the strict verdict is misleads"
        return (
            f"{where}, {finding}: a partition {found.witness_vi:.2f} bits of VI from the labels "
            f"beats them by {amount}."
        )
    if verdict == "tracks":
        return (
            f"{where}, {objective.title} tracks the labels: every partition found {far} is worse "
            f"by at least {amount}. This is evidence, not proof."
        )
    if found.witness is None:
        reason = f"no partition was found {far}"
    elif check is None or found.value <= ROUND_OFF:
        reason = f"a partition {far} ties with them"
    elif check.finding == "untested":
        reason = "the labels have a margin, but the graph was not compared with random ones"
    else:
        reason = "the labels have a margin, but random graphs of these degrees cluster as well"
    return f"{where}, the audit is inconclusive: {reason}."


def _structure(objective: Objective, check: Structure) -> str:
    if check.finding == "untested":
        return "The graph was not compared with random ones."
    reached = f"saves {check.saving:z.3f} bits"
    if not objective.in_bits:
        reached = f"reaches a {objective.quantity} of {check.saving:z.3f}"
    figures = (
        f"clustering {reached}, against {check.null_savings.mean():z.3f} "
        f"(s.d. {check.null_savings.std(ddof=1):.2g}) on {len(check.null_savings)} random graphs "
        "of the same degrees"
    )
    if check.finding == "none":
        return f"No structure beyond chance was found: {figures}."
    repeat = "agree" if check.finding == "stable" else "disagree, so trust no single partition"
    return (
        f"The graph has structure beyond chance: {figures}. Independent searches {repeat} "
        f"(ARI {check.agreement:.2f})."
    )
