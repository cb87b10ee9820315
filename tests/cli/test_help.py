import re
import shlex
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import pytest

from segue.cli import help
from segue.cli.catalog import COMMANDS, module_of
from segue.cli.main import main
from segue.cli.parser import parse_arguments, parser_of, with_action_parsers
from segue.cli.reference import reference_page
from segue.cli.suggestions import SYNONYMS

PARSERS = [parser for name in COMMANDS for parser in with_action_parsers(parser_of(name))]
every_parser = pytest.mark.parametrize("parser", PARSERS, ids=lambda parser: parser.prog)


@every_parser
def test_help_opens_with_a_sentence_and_ends_with_examples(parser):
    sections = parser.format_help().split("\n\n")
    assert re.fullmatch(r"[A-Z].*\.", sections[1], re.DOTALL)
    assert sections[-1].startswith("Examples:\n  # ")
    assert f"\n  {parser.prog}" in sections[-1]


@every_parser
def test_every_argument_has_a_real_name_and_an_explanation(parser):
    for argument in parser._actions:
        if isinstance(argument.choices, dict) or argument.dest == "words":
            continue
        assert argument.help
        if argument.nargs != 0:
            assert re.match(r"[A-Z]{2}", argument.metavar)


@pytest.mark.parametrize("name", [None, *COMMANDS])
def test_every_example_parses(name):
    for line in module_of(name).EXAMPLES if name else help.EXAMPLES:
        program, command, *words = takewhile(lambda word: word not in ("<", ">", "|"), shlex.split(line))
        assert (program, command) == ("segue", name or command)
        parse_arguments(parser_of(command), words)


@pytest.mark.parametrize("columns", [50, 80])
def test_help_fits_the_terminal(monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    texts = [help.overview(), *(parser.format_help() for parser in PARSERS)]
    lines = [line for text in texts for line in text.splitlines() if not line.startswith("  segue ")]
    assert max(map(len, lines)) == columns


@pytest.mark.parametrize("name", COMMANDS)
def test_the_printed_help_is_the_help_in_the_reference(name, capsys):
    with pytest.raises(SystemExit):
        parse_arguments(parser_of(name), ["--help"])
    assert capsys.readouterr().out == parser_of(name).format_help()


def test_parsing_imports_nothing_that_only_help_needs():
    script = "import sys; from segue.cli.main import parser_of; parser_of('mcp').parse_args([]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"shutil", "textwrap", "difflib", "segue.cli.help"} & set(loaded)


def test_the_reference_is_current(monkeypatch):
    monkeypatch.setenv("COLUMNS", "47")
    page = Path(__file__).parents[2] / "docs/commands.md"
    assert page.read_text(encoding="utf-8") == reference_page(), "Run scripts/reference."


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("export", "show"),
        ("serach", "search"),
        ("LIST", "list"),
        ("push", "archive push"),
        ("version", "--version"),
        ("plan chekc", "check"),
        ("plan create", "new"),
        ("learn create", "add"),
        ("session lease renw", "renew"),
        ("list --limt=3", "--limit"),
        ("search word --tol codex", "--tool"),
        ("close --yes", "--apply"),
        ("archive push --all --dryrun", "--dry-run"),
        ("show abc --format md", "markdown"),
        ("remote collect fix --aply", "--apply"),
        ("banana", None),
        ("list --banana", None),
    ],
)
def test_a_near_miss_gets_a_suggestion(capsys, line, meant):
    assert main(line.split()) == 2
    assert re.findall(r"Did you mean (.*)\?", capsys.readouterr().err) == ([meant] if meant else [])


def test_every_synonym_leads_to_something_that_exists():
    known = {"--version"}
    for parser in PARSERS:
        command = parser.prog.removeprefix("segue ")
        known.add(command)
        for argument in parser._actions:
            known.update(argument.choices or (), argument.option_strings)
            known.update(f"{command} {flag}" for flag in argument.option_strings)
    assert set(SYNONYMS) <= known
