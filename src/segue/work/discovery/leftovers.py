"""Find what debugging or a merge left behind."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from segue.work.discovery.findings import Finding
from segue.work.discovery.sources import Source
from segue.work.discovery.syntax import MARKDOWN, code


class Rule(NamedTuple):
    """A kind of leftover, and how to recognise it in files with these suffixes."""

    name: str
    severity: str
    suffixes: list[str]
    pattern: str


JAVASCRIPT = ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte".split()
RULES = (
    Rule("Breakpoint", "high", [".py"], r"(?<![\w.])(?<!def )(?:breakpoint\(\)|(?:i?pdb|pudb)\.set_trace\()"),
    Rule("Breakpoint", "high", JAVASCRIPT, r"(?<![\w.$])debugger(?= *(?:;|$))"),
    Rule("Focused test", "high", JAVASCRIPT, r"(?<![\w.$])(?:describe|it|test)\.only\("),
    Rule("Debug output", "low", JAVASCRIPT, r"(?<![\w.$])console\.(?:log|debug)\("),
    Rule("Breakpoint", "high", [".rb"], r"\bbinding\.(?:pry|irb|break)\b|^[ \t]*byebug$"),
    Rule("Debug output", "medium", [".rs"], r"\bdbg!\("),
    Rule("Debug output", "medium", [".php"], r"(?<![\w>:$])(?<!function )(?:var_dump|dd)\("),
    Rule("Breakpoint", "high", [".go"], r"\bruntime\.Breakpoint\("),
    Rule("Breakpoint", "high", [".cs"], r"\bDebugger\.(?:Break|Launch)\("),
)
PRINTS_BY_DESIGN = re.compile(r"(?:^|/)(?:bin|cli|scripts?|tools|examples?|bench\w*)[/.]")


def probe(source: Source) -> Iterator[Finding]:
    """Yield the conflict markers, breakpoints, focused tests and debug output in a file."""
    yield from _conflict_markers(source)

    rules = _rules_that_may_match(source)
    if not rules or source.is_minified:
        return
    for number, line in enumerate(code(source), 1):
        for rule in rules:
            if re.search(rule.pattern, line):
                quoted = source.redacted[number - 1].strip()
                yield source.finding("debug", number, rule.severity, f"{rule.name} left in: {quoted}")
                break


def _conflict_markers(source: Source) -> Iterator[Finding]:
    if "\n=======\n" not in source.text or "\n>>>>>>> " not in source.text:
        return
    severity = "low" if source.suffix in MARKDOWN else "high"  # A guide to git shows markers too.
    for number, line in enumerate(source.lines, 1):
        if line.startswith("<<<<<<< "):
            yield source.finding("debug", number, severity, "Merge conflict left unresolved")


def _rules_that_may_match(source: Source) -> list[Rule]:
    """Return the rules that match the raw text. Most files match none, and are spared the slow lexer."""
    rules = [rule for rule in RULES if source.suffix in rule.suffixes]
    is_meant_to_print = source.text.startswith("#!") or PRINTS_BY_DESIGN.search(source.name)
    if is_meant_to_print:
        rules = [rule for rule in rules if rule.severity != "low"]
    return [rule for rule in rules if re.search(rule.pattern, source.text, re.MULTILINE)]
