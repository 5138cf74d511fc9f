"""The built-in questions, registered in the order of their layers and ids."""

from dialogue.questions import (
    action,
    action_timing,
    alternatives,
    combination,
    plan_timing,
    proposal,
    side_effects,
)
from dialogue.questions.question import Question
from dialogue.support.registry import Registry

_MODULES = (action, action_timing, combination, proposal, plan_timing, side_effects, alternatives)
LAYERS = {module.LAYER.number: module.LAYER.title for module in _MODULES}
BUILT_IN = tuple(q for module in _MODULES for q in sorted(module.LAYER.questions, key=lambda q: q.id))

QUESTIONS: Registry[Question] = Registry("question")
for _question in BUILT_IN:
    QUESTIONS.add(_question.id, _question)
