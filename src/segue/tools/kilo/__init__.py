"""Kilo: a fork of OpenCode 1, whose CLI and editor extension share one database.

The tables, the plugins and the headless events are OpenCode 1's, so the code is in `opencode/`.
"""
