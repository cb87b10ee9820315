"""Remove what segue install added to your tools, and nothing else."""

import argparse

from segue.cli import install
from segue.cli.output import Result
from segue.commands.install import uninstall

EXAMPLES = {"segue uninstall --apply": "Remove Segue from every tool"}

configure = install.configure


def run(args: argparse.Namespace) -> Result:
    """Uninstall, or preview uninstalling."""
    return install.installation_result(uninstall(args.tools, project=args.project, apply=args.apply))
