"""Private organizational context for a work item: connections, providers and packets."""
