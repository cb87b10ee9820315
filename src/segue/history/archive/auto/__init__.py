"""Archive conversations automatically: a hook wakes a background worker, which pushes whatever has changed."""
