"""Find out which user made a loopback connection. Only Linux tells."""

import os
from pathlib import Path

from segue.core.system import is_linux

TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
ROOT = 0  # can read the user's files anyway, and relays connections on WSL
LOCAL_COLUMN = 1
REMOTE_COLUMN = 2
USER_COLUMN = 7


def is_from_other_user(client_port: int, server_port: int) -> bool:
    """Say whether another user of this machine is known to own the client's end of a connection."""
    if not is_linux():
        return False
    client_end = f":{client_port:04X}"
    server_end = f":{server_port:04X}"
    for table in TABLES:
        try:
            rows = table.read_text(encoding="ascii").splitlines()
        except OSError:
            continue
        for columns in (row.split() for row in rows if client_end in row):
            is_client = columns[LOCAL_COLUMN].endswith(client_end) and columns[REMOTE_COLUMN].endswith(server_end)
            if is_client and int(columns[USER_COLUMN]) not in (os.getuid(), ROOT):
                return True
    return False
