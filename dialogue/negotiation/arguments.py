"""The earlier name of `dialogue.BeliefBase`, which programs may still import."""

from dialogue.argumentation.arguments import BeliefBase

Base = BeliefBase
