import sys

from engine.cli.main import program

sys.exit(program())
