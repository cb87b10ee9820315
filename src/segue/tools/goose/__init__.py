"""Goose: one SQLite database for its CLI and its desktop application. Segue only reads it.

The format is taken from Goose's source. No test runs Goose itself.
"""
