"""The process inside the sandbox. It reads a job on stdin, tests one tool, and prints the result."""

import os
import sys

import msgspec

from segue.commands.self_test.outcome import Skip, ToolTest
from segue.commands.self_test.sandbox import Job, confine
from segue.commands.self_test.trial import Trial
from segue.tools.registry import plain_tool


def main() -> None:
    """Run the job. No tool starts before the sandbox has been tested."""
    job = msgspec.json.decode(sys.stdin.buffer.read(), type=Job)
    del os.environ["PYTHONPATH"]  # meant for this process alone
    try:
        confine(job)
        print("confined", flush=True)
        os.chdir(job.stage.workspace)  # again, since the sandbox has mounted the folder anew
        result = Trial(plain_tool(job.tool), job.stage).run()
    except Skip as skip:
        result = ToolTest(job.tool, "skipped", reason=str(skip))
    print(msgspec.json.encode(result).decode(), flush=True)


if __name__ == "__main__":
    main()
