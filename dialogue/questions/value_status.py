"""A plan's status on the asker's values, and the values that the proposal claims."""

from dialogue.questions.question import Case
from planning.model.norm import Value
from planning.model.numbers import decimal
from planning.simulation.run import Run
from planning.simulation.valuation import Status, measure, status

VERBS = {"+": "promotes", "=": "is neutral on", "-": "demotes"}


def own_status(case: Case, value: Value) -> Status:
    return status(case.run, value, case.library)


def claimed_names(case: Case) -> list[str]:
    """The values that the proposal says the plan promotes. With no proposal, the asker's values that it promotes."""
    if case.proposal is None:
        return [value.name for value in case.prefers if own_status(case, value) == "+"]
    return [name for name, sign in case.proposal.values.items() if sign == "+"]


def claimed(case: Case) -> list[Value]:
    """The claimed values that the asker can judge."""
    known = {**case.values, **{value.name: value for value in case.prefers}}
    return [known[name] for name in claimed_names(case) if name in known]


def status_phrase(run: Run, value: Value, sign: Status) -> str:
    """The status as a phrase, such as `demotes money: (spent) is 240`."""
    amount = measure(run, value)
    figure = (
        f": {value.measure.quantity} is {decimal(amount)}" if value.measure and amount is not None else ""
    )
    return f"{VERBS[sign]} {value.name}{figure}"
