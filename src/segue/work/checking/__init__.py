"""Judge a commit: the gate, a review, and the search for secrets."""
