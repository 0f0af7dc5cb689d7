"""The tutorial runs as printed, and the reference pages match the code."""

import inspect
import re
import shlex
from pathlib import Path

import pytest

import engine
from engine import estimators, models
from engine.cli.main import COMMANDS, build_parser, main

DOCS = Path(__file__).parent.parent / "docs"
DECIMAL = r"-?\d+\.\d+"


def page(name):
    return (DOCS / f"{name}.md").read_text(encoding="utf-8")


def check_output(shown, printed):
    """Each shown line is printed, with ... for anything. Searches may differ between CPUs."""
    for line in shown:
        parts = (".*".join(map(re.escape, part.split("..."))) for part in re.split(DECIMAL, line))
        found = re.search(f"^{f'({DECIMAL})'.join(parts)}$", printed, re.MULTILINE)
        assert found, f"{line!r} is not in\n{printed}"
        expected = [*map(float, re.findall(DECIMAL, line))]
        slack = 0.1 if "NMI" in line else 2e-3
        assert [*map(float, found.groups())] == pytest.approx(expected, rel=slack), line


@pytest.mark.filterwarnings("ignore::engine.errors.GraphWarning")
def test_tutorial(data_dir, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    variables = {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page("tutorial"), re.DOTALL):
        if language == "python":
            exec(block, variables)
        else:
            command, *shown = block.splitlines()
            assert main(shlex.split(command.removeprefix("$ graphsweep"))) == 0
            check_output(shown, "".join(capsys.readouterr()))
    assert "change" in variables


def test_the_api_page_lists_every_public_name_with_its_real_arguments():
    text = page("api")
    public = {name: getattr(m, name) for m in (engine, models, estimators) for name in m.__all__}
    assert [name for name in public if not re.search(rf"`(engine\.)?{name}[`(]", text)] == []
    for name, arguments in re.findall(r"`(\w+)\((.*?)\)`", text):
        if name != "help" and name != "progress":
            real = inspect.signature(public[name]).parameters
            for argument, _, default in (each.partition("=") for each in arguments.split(", ")):
                actual = repr(real[argument].default).replace("'", '"')
                assert default in ("", "…", actual), (name, argument)


def test_the_commands_page_lists_every_command_with_lines_that_parse():
    text = page("commands")
    assert [name for name in COMMANDS if f"`{name}`" not in text] == []
    for line in re.findall(r"^    graphsweep (.*)", text, re.MULTILINE):
        words = shlex.split(line)
        assert build_parser(words[0]).parse_args(words).run


def test_the_readme_example_runs(capsys):
    [block] = re.findall(r"```python\n(.*?)```", page("../README"), re.DOTALL)
    exec(block, {})
    assert capsys.readouterr().out.startswith(
        "2 0.77"
    )  # Karate's two factions, but for two members.


def test_every_link_leads_somewhere():
    broken = []
    for source in [*DOCS.glob("*.md"), DOCS.parent / "README.md"]:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", source.read_text("utf-8")
        ):
            path = source.parent / (target or source.name)
            text = path.read_text("utf-8") if anchor and path.exists() else ""
            titles = [title.lower() for title in re.findall(r"^#+ (.*)", text, re.MULTILINE)]
            anchors = {"", *(re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles)}
            if not path.exists() or anchor not in anchors:
                broken.append((source.name, target, anchor))
    assert broken == []
