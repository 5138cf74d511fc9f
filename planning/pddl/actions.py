"""Reading instantaneous and durative actions."""

from collections.abc import Iterator
from dataclasses import replace

from planning.errors import suggestion
from planning.model.domain import Action, Change, DurationBound, Effect, Moment, Timed, Update
from planning.model.expression import Arithmetic, Clock, Forall, Not, Number, conjuncts
from planning.model.numbers import EPSILON
from planning.pddl.expressions import COMPARISONS, NO_PREFERENCES, Scope, name
from planning.pddl.syntax import Form

UPDATES = ("assign", "increase", "decrease", "scale-up", "scale-down")
_KEYS = {
    ":action": (":parameters", ":precondition", ":effect"),
    ":durative-action": (":parameters", ":duration", ":condition", ":effect"),
}
_MOMENTS = {tuple(moment.value.split()): moment for moment in Moment}


def read_action(form: Form, scope: Scope) -> Action:
    action_name = name(form, 1, "the action's name")
    fields = _fields(form)
    declared, scope = scope.binding(fields.get(":parameters", Form()))
    duration, moment = None, None
    if form.head == ":action":
        moment = Moment.START
    elif ":duration" in fields:
        duration = tuple(_bounds(fields[":duration"], scope, Moment.START))
        scope = replace(scope, clocks=(Clock.DURATION,))
    else:
        raise form.error(f"the durative action {action_name} has no :duration.")
    required = fields.get(":condition") or fields.get(":precondition", Form())
    conditions = tuple(_conditions(required, scope, moment))
    effects = tuple(_effects(fields.get(":effect", Form()), scope, moment))
    return Action(action_name, declared, duration, conditions, effects)


def _fields(form: Form) -> dict[str, Form]:
    """The parts of an action's definition, by their keywords."""
    keys = _KEYS[form.head]
    fields: dict[str, Form] = {}
    for index in range(2, len(form), 2):
        key = form.word(index, " or ".join(keys))
        if key not in keys:
            raise form.error(f"{form.head} has no part {key}.{suggestion(key, keys)}", index)
        if key in fields:
            raise form.error(f"{key} is given twice.", index)
        fields[key] = form.form(index + 1, f"the {key[1:]}")
    return fields


def _moment(form: Form) -> Moment | None:
    """The form's time tag, such as `at start`, or None. A predicate named `at` is not mistaken for a tag."""
    if len(form) == 3 and isinstance(form[1], str) and isinstance(form[2], Form):
        return _MOMENTS.get((form.head, form[1]))
    return None


def _bounds(form: Form, scope: Scope, moment: Moment) -> Iterator[DurationBound]:
    if not form or form.head == "and":
        for operand in form.operands("a duration constraint"):
            yield from _bounds(operand, scope, moment)
    elif (tag := _moment(form)) and tag is not Moment.THROUGHOUT:
        yield from _bounds(form.form(2, "a duration constraint"), scope, tag)
    elif form.head not in COMPARISONS or len(form) != 3 or form[1] != "?duration":
        raise form.error(f"expected (= ?duration VALUE), or the same with <= or >=, found {form}.")
    elif form.head in ("<", ">"):  # Unified Planning writes strict bounds.
        inside = Arithmetic("-" if form.head == "<" else "+", (scope.quantity(form, 2), Number(EPSILON)))
        yield DurationBound(f"{form.head}=", inside, moment)
    else:
        yield DurationBound(form.head, scope.quantity(form, 2), moment)


def _conditions(form: Form, scope: Scope, moment: Moment | None) -> Iterator[Timed]:
    """The conjuncts of a condition, each with its moment. If `moment` is None they need time tags."""
    if not form or form.head == "and":
        for operand in form.operands("a condition"):
            yield from _conditions(operand, scope, moment)
    elif tag := _moment(form):
        if moment is not None:
            raise form.error(f"{form} has a time tag where none can stand.")
        yield from _conditions(form.form(2, "a condition"), scope, tag)
    elif moment is not None:
        yield from (Timed(moment, part) for part in conjuncts(scope.condition(form)))
    elif form.head == "forall":
        declared, inner = scope.quantifier(form)
        for timed in _conditions(form.form(2, "a condition"), inner, None):
            yield Timed(timed.moment, Forall(declared, timed.condition))
    elif form.head == "preference":
        raise form.error(NO_PREFERENCES)
    else:
        raise form.error(f"the condition {form} needs a time: at start, over all or at end.")


def _effects(form: Form, scope: Scope, moment: Moment | None) -> Iterator[Effect]:
    if not form or form.head == "and":
        for operand in form.operands("an effect"):
            yield from _effects(operand, scope, moment)
    elif tag := _moment(form):
        if tag is Moment.THROUGHOUT:
            raise form.error("an effect happens at start or at end, not over all.")
        if moment is not None:
            raise form.error(f"{form} has a time tag where none can stand.")
        yield from _effects(form.form(2, "an effect"), scope, tag)
    elif form.head == "forall":
        declared, inner = scope.outer_quantifier(form)
        for effect in _effects(form.form(2, "an effect"), inner, moment):
            yield replace(effect, variables=declared + effect.variables)
    elif form.head == "when":
        form.expect(3, "(when CONDITION EFFECT)")
        guards = tuple(_conditions(form.form(1, "a condition"), scope, moment))
        for effect in _effects(form.form(2, "an effect"), scope, moment):
            if effect.moment is Moment.START and any(guard.moment is not Moment.START for guard in guards):
                raise form.error("an effect at start cannot depend on a condition that is tested later.")
            yield replace(effect, guards=guards + effect.guards)
    else:
        change = _change(form, scope)
        if moment is None:
            raise form.error(f"the effect {form} needs a time: at start or at end.")
        yield Effect(moment, change)


def _change(form: Form, scope: Scope) -> Change:
    if form.head in UPDATES and form.head not in scope.domain.predicates:
        form.expect(3, f"({form.head} FLUENT AMOUNT)")
        return Update(form.head, scope.fluent(form, 1), scope.quantity(form, 2))
    fact, holds = scope.literal(form)
    return fact if holds else Not(fact)
