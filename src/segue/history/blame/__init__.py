"""Trace lines and commits to the conversations that wrote them."""
