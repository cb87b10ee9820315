"""Start the worker in this platform's sandbox, and prove from inside that the sandbox holds."""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import msgspec

from segue.commands.self_test.outcome import Skip, ToolTest
from segue.commands.self_test.stage import Stage, import_path
from segue.core.process_tree import kill_group
from segue.core.system import is_linux, is_macos

WORKER = "segue.commands.self_test.worker"
WORKER_SECONDS = 1200  # the worker's own steps give up sooner
PROBE_SECONDS = 2


class Platform(Protocol):
    """What `linux.py` and `macos.py` each provide."""

    @property
    def SHARED_FOLDERS(self) -> tuple[str, ...]: ...

    @property
    def REQUIREMENT(self) -> str: ...

    def sandboxed(self, command: list[str], stage: Stage) -> list[str]: ...

    def enter(self, stage: Stage) -> None: ...

    def end_leftovers(self, stage: Stage) -> None: ...


class Job(msgspec.Struct, frozen=True):
    """What the worker is told. `outside_file` and `outside_port` are Segue's own, and must be out of reach."""

    tool: str
    stage: Stage
    outside_file: str
    outside_port: int


def this_platform() -> Platform:
    """Return this platform's sandbox. Raises Skip if there is none."""
    if is_linux():
        from segue.commands.self_test import linux

        return linux
    if is_macos():
        from segue.commands.self_test import macos

        return macos
    raise Skip("Segue has no sandbox here that keeps a tool from your sign-in; on Windows, use WSL")


def run_worker(tool_name: str, stage: Stage) -> ToolTest:
    """Test a tool in the sandbox. Raises Skip if the sandbox does not start."""
    platform = this_platform()
    outside_file = Path(stage.folder).with_name("outside")
    outside_file.touch()
    with socket.create_server(("127.0.0.1", 0)) as outside_server:
        outside_port = outside_server.getsockname()[1]
        job = Job(tool=tool_name, stage=stage, outside_file=str(outside_file), outside_port=outside_port)
        command = platform.sandboxed([sys.executable, "-P", "-X", "utf8", "-m", WORKER], stage)
        try:
            output, errors = _run(command, job)
        except subprocess.TimeoutExpired:
            return ToolTest(tool_name, "failed", reason=f"the test did not finish in {WORKER_SECONDS} seconds")
        except OSError as error:
            raise no_sandbox(str(error)) from None
        finally:
            platform.end_leftovers(stage)

    # The worker prints a line as soon as the sandbox holds, and its result as the last line.
    lines = output.splitlines()
    last_error = errors.decode(errors="replace").strip().rpartition("\n")[2]
    if not lines:
        raise no_sandbox(last_error)
    try:
        return msgspec.json.decode(lines[-1], type=ToolTest)
    except msgspec.DecodeError:
        return ToolTest(tool_name, "failed", reason=f"the test ended early: {last_error}")


def no_sandbox(cause: str) -> Skip:
    """Return the reason to skip a tool when the sandbox cannot be set up."""
    return Skip(f"the sandbox is unavailable: {this_platform().REQUIREMENT} ({cause})")


def confine(job: Job) -> None:
    """In the worker, finish the sandbox and test it. Raises Skip unless files and servers outside are out of reach."""
    try:
        this_platform().enter(job.stage)
    except OSError as error:
        raise no_sandbox(str(error)) from None
    with suppress(OSError):
        os.close(os.open(job.outside_file, os.O_WRONLY))
        raise no_sandbox("a file outside it can be written")
    with suppress(OSError):
        socket.create_connection(("127.0.0.1", job.outside_port), PROBE_SECONDS).close()
        raise no_sandbox("a server outside it can be reached")


def _run(command: list[str], job: Job) -> tuple[bytes, bytes]:
    """Run the worker to its end, and return its output and its errors."""
    environment = job.stage.environment() | {"PYTHONPATH": os.pathsep.join(import_path())}
    with subprocess.Popen(
        command,
        env=environment,
        cwd=job.stage.workspace,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,  # so that no tool can use the person's terminal
    ) as worker:
        try:
            return worker.communicate(msgspec.json.encode(job), timeout=WORKER_SECONDS)
        except BaseException:  # such as Ctrl+C
            kill_group(worker.pid)
            raise
