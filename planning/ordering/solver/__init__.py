"""The requirements as a CP-SAT model, and running the solver. This is the only importer of OR-Tools."""
