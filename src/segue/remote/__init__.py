"""Jobs: work that is dispatched to a remote agent."""
