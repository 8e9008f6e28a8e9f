"""Training time-delay networks: their shapes, and batches that are varied afresh for each step."""
