"""What debugging or a merge left behind."""

import re
from collections.abc import Iterator

from segue.work.discovery.findings import Finding
from segue.work.discovery.sources import Source
from segue.work.discovery.syntax import MARKDOWN, code

SCRIPTS = ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte"
# Suffixes, what to look for, severity, and what it is called.
RULES = (
    (".py", r"(?<![\w.])(?<!def )(?:breakpoint\(\)|(?:i?pdb|pudb)\.set_trace\()", "high", "Breakpoint"),
    (SCRIPTS, r"(?<![\w.$])debugger(?= *(?:;|$))", "high", "Breakpoint"),
    (SCRIPTS, r"(?<![\w.$])(?:describe|it|test)\.only\(", "high", "Focused test"),
    (SCRIPTS, r"(?<![\w.$])console\.(?:log|debug)\(", "low", "Debug output"),
    (".rb", r"\bbinding\.(?:pry|irb|break)\b|^[ \t]*byebug$", "high", "Breakpoint"),
    (".rs", r"\bdbg!\(", "medium", "Debug output"),
    (".php", r"(?<![\w>:$])(?<!function )(?:var_dump|dd)\(", "medium", "Debug output"),
    (".go", r"\bruntime\.Breakpoint\(", "high", "Breakpoint"),
    (".cs", r"\bDebugger\.(?:Break|Launch)\(", "high", "Breakpoint"),
)
PRINTS_BY_DESIGN = re.compile(r"(?:^|/)(?:bin|cli|scripts?|tools|examples?|bench\w*)[/.]")


def probe(source: Source) -> Iterator[Finding]:
    if "\n=======\n" in source.text and "\n>>>>>>> " in source.text:
        severity = "low" if source.suffix in MARKDOWN else "high"  # a guide to git shows them too
        for number in (number for number, line in enumerate(source.lines, 1) if line.startswith("<<<<<<< ")):
            yield source.finding("debug", number, severity, "Merge conflict left unresolved")
    prints = source.text.startswith("#!") or PRINTS_BY_DESIGN.search(source.name)
    rules = [
        (pattern, severity, name)
        for suffixes, pattern, severity, name in RULES
        if source.suffix in suffixes.split() and not (prints and severity == "low")
        if re.search(pattern, source.text, re.MULTILINE)
    ]
    if not rules or source.is_minified:
        return
    for number, line in enumerate(code(source), 1):
        for severity, name in [rule[1:] for rule in rules if re.search(rule[0], line)][:1]:
            yield source.finding("debug", number, severity, f"{name} left in: {source.redacted[number - 1].strip()}")
