"""graphsweep doctor"""

from argparse import ArgumentParser, Namespace
from importlib.metadata import distributions
from platform import python_version
from typing import TYPE_CHECKING

from engine.cli.options import add_device
from engine.cli.output import Result
from engine.cli.progress import stage

if TYPE_CHECKING:
    from engine.diagnosis import Finding

_LIBRARIES = "graphsweep", "torch", "numba", "triton", "cupy"


def add_arguments(parser: ArgumentParser) -> None:
    add_device(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(arguments: Namespace) -> Result:
    import torch

    from engine.device.selection import describe_device, free_bytes, resolve_device
    from engine.device.support import gpu_fault
    from engine.diagnosis import CHECKS, check_kernel

    device = resolve_device(arguments.device)
    installed = {each.name or "": each for each in distributions()}
    versions = {"python": python_version()} | {
        name: each.version
        for name, each in sorted(installed.items())
        if name.partition("-cuda")[0] in _LIBRARIES
    }
    name, free = describe_device(device), free_bytes(device)
    lines = [
        f"Device: {name}, {free / 1e9:.1f} GB free",
        ", ".join(map(" ".join, versions.items())),
    ]
    if device.type == "cpu" and torch.cuda.is_available() and (fault := gpu_fault(None)):
        lines.append(f"The GPU cannot be used: {fault}.")
    elif not torch.cuda.is_available():
        built = f"is built for CUDA {torch.version.cuda}, but finds no GPU with a driver for that"
        lines.append(
            f"No GPU: this torch {built if torch.version.cuda else 'is a CPU-only build'}."
        )
    findings = []
    for kernel in CHECKS:
        stage(f"checking {kernel}")
        findings.append(check_kernel(kernel, device))
    lines += [f"  {each.kernel:<25}{_verdict(each)}" for each in findings]
    if faults := sum(bool(each.fault) for each in findings):
        lines.append(f"{faults} of {len(findings)} checks failed.")
    elif device.type == "cuda":
        lines.append(f"All {len(findings)} checks agree with the CPU.")
    else:
        lines.append(f"All {len(findings)} checks ran on the CPU. No GPU kernel was checked.")
    checks = [each._asdict() for each in findings]
    facts = {"device": name, "free_bytes": free, "versions": versions, "checks": checks}
    return Result("", lines, facts | {"ok": not faults}, failed=bool(faults))


def _verdict(finding: "Finding") -> str:
    if finding.fault:
        return f"FAILED: {finding.fault}"
    return "runs" if finding.difference is None else f"agrees to {finding.difference:.0e}"
