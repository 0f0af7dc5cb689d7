"""The Hydra entry point."""

import gc
import os
import re
import signal
import sys
import tempfile

import hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import OverrideParseException

from engine._configs import FOLDER
from engine.sweep.job import SCRATCH_VARIABLE, USER_ERRORS, describe_error, run_job
from engine.sweep.multirun import AFTERWARDS


def _quoted(argument: str) -> str:
    """Hydra's grammar refuses bare text with accents or parentheses, as many paths have."""
    # Brackets, commas and quotes are Hydra's own syntax, so there the user must say what is text.
    if plain := re.fullmatch(r"""(\+{0,2}[\w.]+)=([^][{},'"]+)""", argument):
        try:
            OverridesParser.create().parse_overrides([argument])
        except OverrideParseException:
            return f"{plain[1]}={QuotedString(plain[2], Quote.single).with_quotes()}"
    return argument


def main() -> None:
    # Slurm and `kill` ask with SIGTERM; stop as tidily as for Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then leaves errors to us.
    sys.argv[1:] = map(_quoted, sys.argv[1:])
    for place, argument in enumerate(sys.argv):
        if argument in ("launcher=local", "launcher=slurm"):
            # Hydra 1.4 fixes the mode before it reads the launcher's config.
            sys.argv.insert(place, "hydra.mode=MULTIRUN")
            break
    try:
        # A multirun always writes its own config somewhere.
        with tempfile.TemporaryDirectory() as scratch, AFTERWARDS:
            os.environ[SCRATCH_VARIABLE] = scratch
            hydra.main(config_path=str(FOLDER), config_name="config", version_base=None)(run_job)()
    except USER_ERRORS as error:
        sys.exit(describe_error(error))
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # Or Python searches every object several times as it exits.


if __name__ == "__main__":
    main()
