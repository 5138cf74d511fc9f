"""This module has moved, and goes when its last importer has followed."""

from planning.model.plan import StepIds, StepReference, continued_steps

__all__ = ["StepIds", "StepReference", "continued_steps"]
