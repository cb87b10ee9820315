"""Verdicts on pull requests, and the check that needs them."""
