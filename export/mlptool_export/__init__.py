"""Integers: scales and proofs, the reference forward pass, and the emitters."""
