"""An audit in plain words."""

from engine.inference.audit.candidates import ROUND_OFF
from engine.inference.audit.failure_modes import FailureMode
from engine.inference.audit.margins import Margin
from engine.inference.audit.structure import Structure


def describe(
    verdicts: dict[str, str],
    margins: dict[str, Margin],
    checks: dict[str, Structure],
    modes: dict[str, FailureMode],
    weighted: bool,
) -> str:
    """One finding a line."""
    lines = [_verdict(verdicts[name], found, checks.get(name)) for name, found in margins.items()]
    lines.append(_structure(checks["free"]))
    if weighted and checks["free"].finding == "none":
        lines[-1] += " The heaviest edges decide this; rescale by rank to test the rest too."
    lines += [
        f"Known risk {code}, {mode.name}: {mode.text}."
        for code, mode in modes.items()
        if mode.present
    ]
    return "\n".join(lines)


def _verdict(verdict: str, found: Margin, check: Structure | None) -> str:
    where = "With any number of groups" if found.k is None else f"With exactly {found.k:,} groups"
    far = f"{found.eta:.2f} bits of VI or more from the labels"
    if verdict == "misleads":
        return (
            f"{where}, entropy misleads: a partition {found.witness_vi:.2f} bits of VI from the "
            f"labels has an H2 {-found.value:.3g} bits below theirs."
        )
    if verdict == "tracks":
        return (
            f"{where}, entropy tracks the labels: every partition found {far} has an H2 at least "
            f"{found.value:.3g} bits above theirs. This is evidence, not proof."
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


def _structure(check: Structure) -> str:
    if check.finding == "untested":
        return "The graph was not compared with random ones."
    figures = (
        f"clustering saves {check.saving:.3f} bits, against {check.null_savings.mean():.3f} "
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
