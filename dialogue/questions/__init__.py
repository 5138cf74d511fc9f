"""The critical questions, one module a layer."""
