"""Give a worktree an environment of its own, so that its checks and its builder use the worktree's code.

A fresh worktree has no virtualenv and no `node_modules`. Left alone, it borrows those of the user's checkout, which
lead back to the user's source files. So the worktree gets copies, with every such path changed. Read in this order:

    provide.py       makes the environment, and says what is still in doubt about it
    layout.py        which files and projects the checkout and the worktree have
    copying.py       copies a folder, and moves the paths in the copy
    virtualenvs.py   finds and copies virtualenvs
    imports.py       asks Python where it finds the project's packages, by running import_probe.py
    node.py          copies `node_modules`, and keeps Node from using the checkout's workspace packages
    record.py        the saved environment, and the variables that a command gets
    commands.py      finds the programs in a shell command, and recognises a command that could not start
"""
