"""Turn a folder into one text file that can be reviewed, and back.

Each file is a header line, `=== KIND MODE MTIME_NS PATH`, and then its content and a newline. KIND is `text`,
`sqlite` for a database dumped as SQL, `git` for a repository's objects and refs as `git fast-export` prints them,
or `folder`, which has no content.
"""

import os
import re
import sqlite3
import stat
import subprocess
import sys
import zlib
from contextlib import closing

from tests.support import git

HEADER = re.compile(r"^=== (text|sqlite|git|folder) (\d+) (\d+) (.+)\n", re.MULTILINE)
# Git rebuilds everything else in its own folder.
KEPT_GIT_FILES = ("HEAD", "config", "gitdir", "commondir")


def _local_values():
    """Return the two stored values that differ between machines, by the placeholder that stands for each."""
    pid_namespace = os.stat("/proc/self/ns/pid").st_ino
    machine = zlib.crc32(f"{os.uname().nodename} {pid_namespace}".encode())
    return {
        "<VENV>": sys.prefix,  # in the commands that `install` writes
        "@<MACHINE>": f"@{machine}",  # at the end of a stored process
    }


def dump_folder(root, is_wanted):
    """Return the paths under `root` that `is_wanted` accepts, as text."""
    repositories = [path.parent for path in root.rglob("objects") if (path.parent / "HEAD").exists()]
    sections = []
    for path in filter(is_wanted, sorted(root.rglob("*"))):
        is_git_internal = any(parent in repositories for parent in path.parents)
        if is_git_internal and (path.name not in KEPT_GIT_FILES or {"logs", "refs"} & set(path.parts)):
            continue
        kind, content = _as_text(path, repositories)
        assert not HEADER.search(content), f"{path} has a line that looks like a header"
        status = path.stat()
        header = f"=== {kind} {stat.S_IMODE(status.st_mode):o} {status.st_mtime_ns} {path.relative_to(root)}"
        sections.append(f"{header}\n{content}\n")
    text = "".join(sections)
    for placeholder, value in _local_values().items():
        text = text.replace(value, placeholder)
    return text


def _as_text(path, repositories):
    if path in repositories:
        return "git", subprocess.check_output(["git", "--git-dir", path, "fast-export", "--all"]).decode()
    if path.is_dir():
        return "folder", ""
    if path.suffix != ".db":
        return "text", path.read_bytes().decode()
    with closing(sqlite3.connect(path)) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        return "sqlite", "\n".join([*database.iterdump(), f"PRAGMA user_version = {version};"])


def restore_folder(text, root):
    """Write what `dump_folder` returned into `root`, with the same modes and times."""
    for placeholder, value in _local_values().items():
        text = text.replace(placeholder, value)
    _, *parts = HEADER.split(text)
    sections = [parts[start : start + 5] for start in range(0, len(parts), 5)]
    for kind, _, _, name, content in sections:
        _write(root / name, kind, content.removesuffix("\n"))
    for _, mode, mtime, name, _ in sections:
        (root / name).chmod(int(mode, 8))
        os.utime(root / name, ns=(int(mtime), int(mtime)))
    for dot_git in list(root.rglob(".git")):
        git(dot_git.parent, "read-tree", "HEAD")


def _write(path, kind, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == "folder":
        path.mkdir(exist_ok=True)
    elif kind == "text":
        path.write_bytes(content.encode())
    elif kind == "sqlite":
        with closing(sqlite3.connect(path)) as database:
            database.executescript(content)
    else:
        git(path.parent, "init", "--quiet", "--bare", "--template=", path)
        subprocess.run(["git", "--git-dir", path, "fast-import", "--quiet"], input=content.encode(), check=True)
