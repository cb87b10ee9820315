"""Limits, quota and usage: whether a tool can work, how much of its allowance is used, and what its work cost."""
