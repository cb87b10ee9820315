"""Made-up projects, conversations and runs in a throwaway home, for `segue board --demo`."""
