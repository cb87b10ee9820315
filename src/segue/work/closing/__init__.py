"""End a session: sort its plan, gate, commit, publish, and let the lease go."""
