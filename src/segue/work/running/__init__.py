"""Carry a plan out: waves, stages, builders, and the saved state of it all."""
