"""The sandbox on macOS: a Seatbelt profile, applied by `sandbox-exec`. In a profile, the last matching rule wins."""

import ctypes
import json
from contextlib import suppress

import psutil

from segue.commands.self_test.stage import Stage

SHARED_FOLDERS = ("/Library/Keychains",)
REQUIREMENT = "it needs sandbox-exec, which does not work inside another sandbox"
KEYCHAIN_SERVICES = ("com.apple.SecurityServer", "com.apple.securityd.xpc", "com.apple.securityd.general")


def sandboxed(command: list[str], stage: Stage) -> list[str]:
    """Return the command line that starts `command` in the sandbox. The command must then call `enter`."""
    return ["/usr/bin/sandbox-exec", "-p", profile(stage, _listening_ports()), *command]


def profile(stage: Stage, taken_ports: set[int]) -> str:
    """Return the profile. Loopback is shared on macOS, so the ports of the user's own servers are closed one by one."""
    own_folder = f"(subpath {_quoted(stage.folder)})"
    rules = [
        "(version 1)",
        "(allow default)",
        "(deny file-write*)",
        f'(allow file-write* {own_folder} (subpath "/dev"))',
        *(f"(deny file-read-data (subpath {_quoted(path)}))" for path in stage.hidden),
        *(f"(allow file-read-data (subpath {_quoted(path)}))" for path in [*stage.visible, stage.folder]),
        "(deny network*)",
        f"(allow network* {own_folder})",
        '(allow network-bind network-inbound (local ip "localhost:*"))',
        '(allow network-outbound (remote ip "localhost:*"))',
        *(f'(deny network-outbound (remote ip "localhost:{port}"))' for port in sorted(taken_ports)),
        *(f'(deny mach-lookup (global-name "{service}"))' for service in KEYCHAIN_SERVICES),
        # Each of these would have a program outside the sandbox do the work.
        "(deny appleevent-send lsopen job-creation user-preference-write)",
    ]
    return "\n".join(rules)


def enter(stage: Stage) -> None:
    """Check, from inside the sandbox, that the keychain's services are out of reach. Raises OSError otherwise."""
    system = ctypes.CDLL(None)
    bootstrap_port = ctypes.c_uint.in_dll(system, "bootstrap_port")
    for service in KEYCHAIN_SERVICES:
        port = ctypes.c_uint()
        if system.bootstrap_look_up(bootstrap_port, service.encode(), ctypes.byref(port)) == 0:
            raise OSError("the keychain can still be reached")


def end_leftovers(stage: Stage) -> None:
    """Kill any daemon that a tool has left running. A daemon leaves its parent, but keeps the throwaway home."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get("HOME") == str(stage.home):
                process.kill()


def _listening_ports() -> set[int]:
    """Return the TCP ports on which the user's programs listen. macOS does not show those of other users."""
    ports = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            for connection in process.net_connections("tcp"):
                if connection.status == psutil.CONN_LISTEN and connection.laddr:
                    ports.add(connection.laddr.port)
    return ports


def _quoted(path: str) -> str:
    return json.dumps(path, ensure_ascii=False)
