"""The command line. Each command parses its arguments, calls one function and renders the result.

To add the command `NAME`:

1. Write `cli/NAME.py`, which is imported only when the command runs. `rollback.py` is a short model. It has:
   - a docstring, which is the description in `--help`;
   - `EXAMPLES`, command lines with what each does. An action's help shows the lines that use that action;
   - `configure(parser)`, which adds the arguments;
   - `run(args)`, which returns an `output.Result`.
2. Add one line to its group in `catalog.py`.
3. Run `scripts/reference`, which rewrites docs/commands.md. That also settles a merge conflict in the page.
"""
