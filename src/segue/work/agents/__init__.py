"""Run an agent for one turn, and know which are free."""
