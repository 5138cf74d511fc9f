"""Asking about what blocks a plan, and answering with beliefs and actions."""

from collections.abc import Collection, Container, Iterable, Iterator, Sequence

from dialogue.beliefs.claims import holdings, terms_for, topic
from dialogue.beliefs.settlement import Settlement
from dialogue.games.plan import wording
from dialogue.games.plan.agents.disputes import cautious
from dialogue.games.plan.agents.plan_store import PlanStore
from dialogue.games.plan.agents.view import View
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
from planning.simulation.support import rests_on
from planning.words import listed

MAX_NEEDS = 2000


def request(view: View, own: BeliefState, asked: Collection[str]) -> Move | None:
    """The move that asks for help, or None if the agent has nothing more to ask."""
    state = view.state
    proposals = [(entry.proponent, entry.proposal) for entry in state.table]
    query = next_query(own, view.plan_store, state.ties, proposals, {*asked, *state.settled})
    if query is None:
        return None
    if query.needs:
        text = f"I have no plan. Can anyone provide {listed(query.needs, 4)}?"
        return view.say("question", query, text, "CQPP-14")
    text = f"Before we give up, what do you believe of {listed((b.about for b in query.beliefs), 4)}?"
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
    for doubted, lacked in _ever_wider(own, store, cautious(own.task, ties), proposals):
        abouts, needs = (
            tuple(a for a in dict.fromkeys(map(str, topics)) if a not in closed)[:MAX_NEEDS]
            for topics in (doubted, lacked)
        )
        if abouts or needs:
            beliefs = tuple(map(own.position, abouts))
            return Query(beliefs=beliefs, needs=needs, terms=terms_for(own.task, [*abouts, *needs]))
    return None


def _ever_wider(
    own: BeliefState, store: PlanStore, task: Task, proposals: Sequence[tuple[str, Proposal]]
) -> Iterator[tuple[Iterable[object], Iterable[object]]]:
    theirs = (proposal for proponent, proposal in proposals if proponent != own.party.name)
    yield [d.about for proposal in theirs for d in differences(proposal, own.task, own.position)], ()
    if not own.party.library:  # With no planner, only the reasons why its own plans fail can matter.
        failed = [run for plan in own.party.plans if not (run := store.run(own, plan)).valid]
        yield [v for run in failed for f in run.faults if not f.norm for v in sorted(f.variables)], ()
        yield [it for run in failed for it in (*rests_on(run), *(s.action.name for s in run.plan.steps))], ()
        return
    yield (), blockers(task)
    yield (), [pattern for variable in blockers(task) for pattern in _with_strangers(variable)]
    yield (), blockers(task, wide=True)
    if not store.cut_short or not proposals:
        yield _restrictions(own.task), ()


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
    """What the agent can say of the `wanted` facts and fluents, with its position on each topic that is `due`.

    The statement also defines the agent's own actions that supply a wanted one. Their names come with it.
    """
    own = belief_state.party.task
    needs = [need for about in wanted if isinstance(need := topic(own, about), Atom | Fluent)]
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
            if (means := _means(own, action, need)) is not None and action.name not in settled:
                offered.append(action.name)
                objects.update(means)
    abouts = dict.fromkeys([*due, *(about for about in offered if about not in settled)])
    beliefs = tuple(map(belief_state.position, abouts))
    actions = [belief.about for belief in beliefs if belief.is_action and belief.about in offered]
    return Statement(beliefs=beliefs, terms=terms_for(belief_state.task, abouts, objects=objects)), actions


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
