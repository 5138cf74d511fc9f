"""Asking about what blocks a plan, and answering with beliefs and actions."""

from collections.abc import Collection, Container, Iterable, Iterator, Sequence

from dialogue.beliefs.claims import holdings, terms_for, topic
from dialogue.beliefs.settlement import Settlement
from dialogue.games.plan import wording
from dialogue.games.plan.agents.disputes import cautious
from dialogue.games.plan.agents.plan_store import PlanStore
from dialogue.games.plan.agents.view import AgentView
from dialogue.games.plan.protocol.content import Query, Statement
from dialogue.games.plan.protocol.settling import unstated
from dialogue.questions.alignment import differences
from dialogue.questions.scheme import Proposal
from dialogue.referee.move import Move
from dialogue.scenario.belief_state import BeliefState
from planning.model.domain import Action, Update, target
from planning.model.expression import Atom, Fluent, Not, Variable, matches, reads, walk
from planning.model.task import Task
from planning.reachability import blockers
from planning.simulation.run import Run
from planning.simulation.support import rests_on
from planning.words import listed

MAX_NEEDS = 2000


def request(view: AgentView, own: BeliefState, asked: Collection[str]) -> Move | None:
    """The move that asks for help, or None if the agent has nothing more to ask."""
    state = view.state
    proposals = [(entry.proponent, entry.proposal) for entry in state.table]
    query = next_query(own, view.plan_store, state.ties, proposals, {*asked, *state.settled})
    if query is None:
        return None
    if query.needs:
        text = f"I have no plan. Can anyone provide {listed(query.needs, 4)}?"
        return view.say("question", query, text, "CQPP-14")
    topics = listed((belief.about for belief in query.beliefs), 4)
    text = f"What do you believe of {topics}?"
    if all(belief.claim and belief.level == "assumed" for belief in query.beliefs):
        text = f"I only assume what I hold of {topics}. Does anyone know better?"
    return view.say("question", query, text, "CQPP-04")


def next_query(
    own: BeliefState,
    store: PlanStore,
    ties: Sequence[Settlement],
    proposals: Sequence[tuple[str, Proposal]],
    closed: Collection[str],
) -> Query | None:
    """The narrowest request for help on topics that are not `closed`, or None if there is none.

    The agent asks to settle the beliefs that it doubts, and asks for the facts and fluents that it lacks.
    `proposals` are all that have been made, each with its proponent.
    """
    for doubted, lacked in _widening_requests(own, store, cautious(own.task, ties), proposals):
        abouts, needs = (
            tuple(a for a in dict.fromkeys(map(str, topics)) if a not in closed)[:MAX_NEEDS]
            for topics in (doubted, lacked)
        )
        if abouts or needs:
            beliefs = tuple(map(own.position, abouts))
            return Query(beliefs=beliefs, needs=needs, terms=terms_for(own.task, [*abouts, *needs]))
    return None


def _widening_requests(
    own: BeliefState, store: PlanStore, task: Task, proposals: Sequence[tuple[str, Proposal]]
) -> Iterator[tuple[Iterable[object], Iterable[object]]]:
    """The requests that the agent could make, narrowest first. Each is the doubted topics and the lacked topics."""
    theirs = (proposal for proponent, proposal in proposals if proponent != own.party.name)
    # First, the beliefs on which the others' proposals differ from this model.
    yield [d.about for proposal in theirs for d in differences(proposal, own.task, own.position)], ()
    if not own.party.library:  # With no planner, only the reasons why its own plans fail can matter.
        failed = [run for plan in own.party.plans if not (run := store.run(own, plan)).valid]
        yield [v for run in failed for f in run.faults if not f.norm for v in sorted(f.variables)], ()
        yield [about for run in failed for about in topics_of(run)], ()
        return
    # Then what the goal lacks: exactly, with other objects, and more widely.
    yield (), blockers(task)
    yield (), [pattern for variable in blockers(task) for pattern in _with_wildcard(variable)]
    yield (), blockers(task, wide=True)
    # Last, ever more of the agent's own beliefs, since one of them may be what blocks the plan.
    if not store.cut_short or not proposals:
        yield _restrictions(own.task), ()
    yield _assumptions(own), ()


def _assumptions(own: BeliefState) -> list[str]:
    """The topics on which the agent holds a belief that it merely assumes.

    Of the facts that it takes to be false, only those that its scenario names one by one can be listed.
    """
    party = own.party
    named = (entry.about for entry in party.beliefs if not entry.breadth)
    beliefs = map(own.position, map(str, (*named, *holdings(party.task), *party.task.domain.actions)))
    return sorted(belief.about for belief in beliefs if belief.claim and belief.level == "assumed")


def topics_of(run: Run) -> list[str]:
    """The facts, fluents and actions that a run depends on."""
    return [*map(str, rests_on(run)), *(step.action.name for step in run.plan.steps)]


def _with_wildcard(variable: Variable) -> Iterator[Variable]:
    """The variable with each argument in turn replaced by `?any`, for objects that the asker may not know."""
    for index in range(len(variable.args)):
        yield variable._replace(args=(*variable.args[:index], "?any", *variable.args[index + 1 :]))


def _restrictions(task: Task) -> list[Variable]:
    """What can block a plan and not show in relaxed reachability: timed facts, negated facts and tested fluents."""
    actions, time_matters = task.domain.actions.values(), task.timelines or task.norms
    conditions = [timed.condition for action in actions for timed in action.conditions]
    bodies = [rule.body for rule in task.domain.rules_for([task.problem.goal, *conditions])]
    conditions += map(Not, bodies)  # A derived fact may be wanted true or false.
    limits = [bound.limit for action in actions for bound in action.duration or () if time_matters]
    negated = {v.name for c in conditions for part in walk(c) if isinstance(part, Not) for v in reads(part)}
    tested = {variable.name for variable in reads(*conditions, *limits)}
    facts = [fact for fact in task.problem.facts if fact.name in negated]
    fluents = [fluent for fluent in task.problem.values if fluent.name in tested]
    return sorted([*task.timelines, *facts, *fluents])


def answer(view: AgentView) -> Move:
    """The move that answers a request for help."""
    state = view.state
    assert state.turn.prompt is not None
    needs, due = state.turn.prompt.content.needs, unstated(state, view.name)
    statement, actions = knowledge(view.belief_state, needs, due, state.settled.keys())
    facts = [b for b in statement.beliefs if b.claim is not None and b.about not in actions]
    text = f"{wording.positions(facts)} {f'I have {listed(actions)} for that.' if actions else ''}".strip()
    return view.say("assert", statement, text or "I cannot help with that.")


def knowledge(
    belief_state: BeliefState, wanted: Iterable[str], due: Iterable[str], settled: Container[str]
) -> tuple[Statement, list[str]]:
    """What the agent knows of the `wanted` facts and fluents, with its position on each topic that is `due`.

    The statement also defines those of the agent's own actions that supply something wanted. Returns the statement
    and the names of those actions.
    """
    own = belief_state.party.task
    needs = [need for about in wanted if isinstance(need := topic(own, about), Atom | Fluent)]
    held: dict[str, list[Variable]] = {}
    for variable in holdings(own):
        held.setdefault(variable.name, []).append(variable)
    ground = {need for need in needs if "?any" not in need.args}
    offered = [str(v) for variables in held.values() for v in variables if v in ground]
    for pattern in (need for need in needs if need not in ground):
        offered += [str(v) for v in held.get(pattern.name, ()) if matches(pattern.args, v.args) is not None]
    # An action comes with the objects that it can take, since the asker may never have heard of them.
    objects: set[str] = set()
    for action in own.domain.actions.values():
        for need in ground:
            if (others := _other_arguments(own, action, need)) is not None and action.name not in settled:
                offered.append(action.name)
                objects.update(others)
    abouts = dict.fromkeys([*due, *(about for about in offered if about not in settled)])
    beliefs = tuple(map(belief_state.position, abouts))
    actions = [belief.about for belief in beliefs if belief.is_action and belief.about in offered]
    return Statement(beliefs=beliefs, terms=terms_for(belief_state.task, abouts, objects=objects)), actions


def _other_arguments(task: Task, action: Action, need: Variable) -> list[str] | None:
    """The objects that could fill the action's other parameters when it supplies the need. None if it cannot."""
    for effect in action.effects:
        change, written = effect.change, target(effect.change)
        supplies = change.operator == "assign" if isinstance(change, Update) else change == written
        binding = matches(written.args, need.args) if supplies and written.name == need.name else None
        if binding is not None:
            return [o for p in action.parameters if p.name not in binding for o in task.objects_of(p.types)]
    return None
