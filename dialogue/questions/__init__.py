"""The critical questions, with one module for each layer."""
