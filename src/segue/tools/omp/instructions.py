"""The instruction files that Oh My Pi loads."""

from segue.tools.instructions import Instructions


class OmpInstructions(Instructions):
    """Oh My Pi loads `AGENTS.md` and its own files. It may load other tools' too, but Segue does not count on that."""

    project_files = ((".omp/AGENTS.md", "AGENTS.md"), (".omp/RULES.md",))
    personal_files = (("AGENTS.md",), ("RULES.md",))


INSTRUCTIONS = OmpInstructions
