"""Right answers: recovery and false alarms by Monte Carlo, as the manual's Markdown tables.

python -m benchmarks.answers [--graphs N] [AREA ...]
"""

import argparse
import importlib
import warnings
from pathlib import Path

from engine.errors import GraphWarning


def main() -> None:
    paths = Path(__file__).parent.glob("answers_*.py")
    known = sorted(path.stem.removeprefix("answers_") for path in paths)
    parser = argparse.ArgumentParser("python -m benchmarks.answers", description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"any of {', '.join(known)}; default: all")
    parser.add_argument("--graphs", type=int, default=200, help="for each false-alarm rate")
    options = parser.parse_args()
    if unknown := set(options.areas) - set(known):
        parser.error(f"unknown area {unknown.pop()}; choose from {', '.join(known)}")
    warnings.simplefilter("ignore", GraphWarning)
    for area in options.areas or known:
        print(f"## {area}\n")
        for table in importlib.import_module(f"benchmarks.answers_{area}").tables(options.graphs):
            print(table, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
