"""Asking about what blocks a plan, and answering with beliefs and actions."""

from collections.abc import Collection, Iterator, Sequence

from dialogue.beliefs.claims import holdings, terms_for, topic
from dialogue.games.plan import wording
from dialogue.games.plan.agents.disputes import cautious
from dialogue.games.plan.agents.view import View
from dialogue.games.plan.protocol.content import Query, Statement
from dialogue.games.plan.protocol.settling import unstated
from dialogue.questions.alignment import differences
from dialogue.referee.move import Move
from planning.model.domain import Action, Update, target
from planning.model.expression import Atom, Fluent, Not, Variable, matches, reads, walk
from planning.model.task import Task
from planning.reachability import blockers
from planning.simulation.support import rests_on
from planning.words import listed

MAX_NEEDS = 2000


def request(view: View, asked: Collection[str]) -> Move | None:
    """The narrowest request for help that the agent has not yet made, or None if it has made them all.

    It asks to settle the beliefs that it doubts, and asks after the facts and fluents that it lacks.
    """
    for doubted, lacked in _ever_wider(view):
        abouts, needs = (
            tuple(
                a for a in dict.fromkeys(map(str, topics)) if a not in asked and a not in view.state.settled
            )[:MAX_NEEDS]
            for topics in (doubted, lacked)
        )
        if abouts or needs:
            beliefs = tuple(map(view.belief_state.position, abouts))
            query = Query(
                beliefs=beliefs, needs=needs, terms=terms_for(view.belief_state.task, [*abouts, *needs])
            )
            if needs:
                return view.say(
                    "question",
                    query,
                    f"I have no plan. Can anyone provide {listed(needs, 4)}?",
                    "CQPP-14",
                )
            text = f"Before we give up, what do you believe of {listed(abouts, 4)}?"
            return view.say("question", query, text, "CQPP-04")
    return None


def _ever_wider(view: View) -> Iterator[tuple[Sequence[object], Sequence[object]]]:
    belief_state, task = view.belief_state, cautious(view.belief_state.task, view.state.ties)
    defeated = [entry.proposal for entry in view.state.table if entry.proponent != view.name]
    yield (
        [
            difference.about
            for scheme in defeated
            for difference in differences(scheme, belief_state.task, belief_state.position)
        ],
        (),
    )
    failed = [run for run in map(view.run, belief_state.party.plans) if not run.valid]
    if not belief_state.party.library:  # With no planner, only what its own plans founder on can matter.
        yield (
            [v for run in failed for fault in run.faults if not fault.norm for v in sorted(fault.variables)],
            (),
        )
        yield (
            [about for run in failed for about in (*rests_on(run), *(s.action.name for s in run.plan.steps))],
            (),
        )
        return
    yield (), blockers(task)
    yield (), [pattern for variable in blockers(task) for pattern in _with_strangers(variable)]
    yield (), blockers(task, wide=True)
    if not view.plan_store.cut_short or not view.state.table:
        yield _restrictions(belief_state.task), ()


def _with_strangers(variable: Variable) -> Iterator[Variable]:
    """The variable with each argument in turn left open, for an object that the asker may not know."""
    for index in range(len(variable.args)):
        yield variable._replace(args=(*variable.args[:index], "?any", *variable.args[index + 1 :]))


def _restrictions(task: Task) -> list[Variable]:
    """What can block a plan without showing in relaxed reachability: windows, numbers, and facts that forbid."""
    actions = task.domain.actions.values()
    conditions = [timed.condition for action in actions for timed in action.conditions]
    limits = [
        bound.limit for action in actions for bound in action.duration or () if task.timelines or task.norms
    ]
    negated = {v.name for c in conditions for part in walk(c) if isinstance(part, Not) for v in reads(part)}
    tested = {variable.name for variable in reads(*conditions, *limits)}
    facts = [fact for fact in task.problem.facts if fact.name in negated]
    return sorted(
        [*task.timelines, *facts, *(fluent for fluent in task.problem.values if fluent.name in tested)]
    )


def answer(view: View) -> Move:
    """What the agent believes of the needs, and its own actions that would meet one."""
    assert view.state.turn.prompt is not None
    own, query = view.belief_state.party.task, view.state.turn.prompt.content
    needs = [need for about in query.needs if isinstance(need := topic(own, about), Atom | Fluent)]
    held: dict[str, list[Variable]] = {}
    for variable in holdings(own):
        held.setdefault(variable.name, []).append(variable)
    ground = {need for need in needs if "?any" not in need.args}
    offered = [str(v) for variables in held.values() for v in variables if v in ground]
    offered += [
        str(v)
        for need in needs
        if need not in ground
        for v in held.get(need.name, ())
        if matches(need.args, v.args) is not None
    ]
    objects: set[str] = set()
    for action in own.domain.actions.values():
        for need in ground:
            if (means := _means(own, action, need)) is not None and action.name not in view.state.settled:
                offered.append(action.name)
                objects.update(means)
    abouts = dict.fromkeys(
        [*unstated(view.state, view.name), *(a for a in offered if a not in view.state.settled)]
    )
    beliefs = tuple(map(view.belief_state.position, abouts))
    actions = [belief.about for belief in beliefs if belief.is_action and belief.about in offered]
    facts = [belief for belief in beliefs if belief.claim is not None and belief.about not in actions]
    text = " ".join(
        filter(None, [wording.positions(facts), f"I have {listed(actions)} for that." if actions else ""])
    )
    statement = Statement(beliefs=beliefs, terms=terms_for(view.belief_state.task, abouts, objects=objects))
    return view.say("assert", statement, text or "I cannot help with that.")


def _means(task: Task, action: Action, need: Variable) -> list[str] | None:
    """If the action can supply the need, the objects that could fill its other parameters."""
    for effect in action.effects:
        change, written = effect.change, target(effect.change)
        supplies = change.operator == "assign" if isinstance(change, Update) else change == written
        if (
            supplies
            and written.name == need.name
            and (binding := matches(written.args, need.args)) is not None
        ):
            return [o for p in action.parameters if p.name not in binding for o in task.objects_of(p.types)]
    return None
