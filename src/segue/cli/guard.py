"""Check whether the guard would allow a shell command here. Nothing is run. Exits 1 if the command would be denied."""

import argparse

from segue.cli.output import Result
from segue.guard.judge import check_command

EXAMPLES = {'segue guard "git push --force"': "See whether an agent may force-push"}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `segue guard`."""
    parser.add_argument("command", metavar="COMMAND", help="the whole command, in quotes")
    parser.add_argument("--powershell", action="store_true", help="read the command as PowerShell would")


def run(args: argparse.Namespace) -> Result:
    """Report the guard's decision."""
    reason = check_command(args.command, powershell=args.powershell)
    data = {"allowed": reason is None, "reason": reason}
    if reason:
        return Result(data, [f"Denied. {reason}"], status=1)
    return Result(data, ["Allowed."])
