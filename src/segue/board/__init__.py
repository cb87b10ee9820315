"""The board: a local, read-only web app over the same functions as the commands."""
