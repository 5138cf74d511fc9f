"""The built-in questions, registered in the order of their layers."""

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

LAYERS = {
    1: "An action and its elements",
    2: "The timing of an action",
    3: "The way actions are combined",
    4: "The plan proposal",
    5: "The timing of the plan",
    6: "Side effects",
    7: "Alternative options",
}

BUILT_IN: tuple[Question, ...] = (
    *action.QUESTIONS,
    *action_timing.QUESTIONS,
    *combination.QUESTIONS,
    *proposal.QUESTIONS,
    *plan_timing.QUESTIONS,
    *side_effects.QUESTIONS,
    *alternatives.QUESTIONS,
)

QUESTIONS: Registry[Question] = Registry("question")
for _question in BUILT_IN:
    QUESTIONS.add(_question.id, _question)
