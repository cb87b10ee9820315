"""The sandbox on Linux: new namespaces, in which every file is read-only and loopback is the whole network.

The process namespace also ends any daemon that a tool leaves running.
"""

import ctypes
import errno
import fcntl
import os
import platform
import socket
import struct
from pathlib import Path

from segue.commands.self_test.outcome import Skip
from segue.commands.self_test.stage import Stage
from segue.core.system import find_program

SHARED_FOLDERS = ("/tmp", "/var/tmp", "/run", "/dev/shm")  # /run has the sockets of D-Bus and the keyring
REQUIREMENT = "it needs Linux 5.12 or later, with user namespaces allowed"
NAMESPACES = ("--user", "--map-root-user", "--mount", "--net", "--ipc", "--pid", "--mount-proc")

# From the kernel's headers.
MS_BIND = 0x1000
MS_REC = 0x4000
AT_FDCWD = -100
AT_RECURSIVE = 0x8000
MOUNT_ATTR_RDONLY = 0x1
SYS_MOUNT_SETATTR = 442
SYS_KEYCTL = {"x86_64": 250, "aarch64": 219}
KEYCTL_JOIN_SESSION_KEYRING = 1
SIOCSIFFLAGS = 0x8914
IFF_UP = 0x1


def sandboxed(command: list[str], stage: Stage) -> list[str]:
    """Return the command line that starts `command` in new namespaces. The command must then call `enter`."""
    unshare = find_program("unshare")
    if not unshare:
        raise Skip("the sandbox needs the unshare program, from util-linux")
    return [unshare, *NAMESPACES, "--fork", "--kill-child", *command]


def enter(stage: Stage) -> None:
    """Finish the sandbox from inside the namespaces. Raises OSError if the kernel refuses any part."""
    if os.getpid() != 1:  # in the machine's own namespaces, the mounts below would affect every program
        raise OSError("this process is not in namespaces of its own")
    covers = _hide(stage)
    _set_read_only("/", True, AT_RECURSIVE)
    for path in (stage.folder, "/proc", *covers.intersection(SHARED_FOLDERS)):
        _set_read_only(path, False)
    _leave_keyring()
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", IFF_UP))
    _continue_under_a_reaper()


def end_leftovers(stage: Stage) -> None:
    """Do nothing, because the kernel ends every process of the namespace together with the first."""


def _hide(stage: Stage) -> set[str]:
    """Cover what is hidden with an empty folder or file, and put back what is visible. Return the covered folders."""
    kept = {path: os.open(path, os.O_PATH) for path in [*stage.visible, stage.folder]}
    covers = set()
    for path in sorted(stage.hidden):  # a path inside a covered folder is gone when its turn comes
        if os.path.isdir(path):
            _call("mount", b"tmpfs", os.fsencode(path), b"tmpfs", 0, None)
            covers.add(path)
        elif os.path.isfile(path):
            _call("mount", os.fsencode(os.devnull), os.fsencode(path), None, MS_BIND, None)

    for path, descriptor in kept.items():
        source = f"/proc/self/fd/{descriptor}"
        if path == stage.folder or not os.path.exists(path):
            _make_mount_point(Path(path), is_folder=os.path.isdir(source))
            _call("mount", os.fsencode(source), os.fsencode(path), None, MS_BIND | MS_REC, None)
        os.close(descriptor)
    return covers


def _make_mount_point(path: Path, is_folder: bool) -> None:
    path = path.resolve()  # a link from a visible folder may lead into a covered folder
    path.parent.mkdir(parents=True, exist_ok=True)
    if is_folder:
        path.mkdir(exist_ok=True)
    else:
        path.touch()


def _set_read_only(path: str, is_read_only: bool, flags: int = 0) -> None:
    to_set = MOUNT_ATTR_RDONLY if is_read_only else 0
    to_clear = 0 if is_read_only else MOUNT_ATTR_RDONLY
    attributes = struct.pack("4Q", to_set, to_clear, 0, 0)
    _call("syscall", SYS_MOUNT_SETATTR, AT_FDCWD, os.fsencode(path), flags, attributes, len(attributes))


def _leave_keyring() -> None:
    """Swap the kernel's session keyring, which namespaces do not separate, for an empty keyring."""
    number = SYS_KEYCTL.get(platform.machine())
    if number is None:
        raise OSError(f"Segue cannot close the kernel's keyring on {platform.machine()}")
    try:
        _call("syscall", number, KEYCTL_JOIN_SESSION_KEYRING, None)
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.EPERM):  # with these two, a tool cannot use keyrings either
            raise


def _continue_under_a_reaper() -> None:
    """Return in a child process. The first process stays behind to collect orphans, since tools wait for those."""
    worker = os.fork()
    if worker == 0:
        return
    while True:
        ended, _ = os.wait()
        if ended == worker:
            os._exit(0)


def _call(function: str, *arguments: bytes | int | None) -> None:
    """Call a function of the C library. Raises OSError if the function fails."""
    libc = ctypes.CDLL(None, use_errno=True)
    c_arguments = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    if libc[function](*c_arguments) < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
