"""The folder of results that `--out` writes."""

from pathlib import Path
from typing import TYPE_CHECKING, cast

from dialogue.outcome import Outcome
from dialogue.protocol.record import write_record
from dialogue.report.page import write_report
from planning.files import PathLike, write_text
from planning.pddl.writer import domain_text, problem_text

if TYPE_CHECKING:
    from dialogue.negotiation.deals.outcome import Deal
    from dialogue.negotiation.outcome import NegotiationOutcome


def write_outcome(outcome: "Outcome | Deal | NegotiationOutcome", folder: PathLike) -> None:
    """Write the record and its report, and for any validator each agent's final model and the agreed plan."""
    write_record(Path(folder, "dialogue.json"), outcome.record, outcome.as_json())
    for agent, task in getattr(outcome, "models", {}).items():  # Formulas have neither model nor plan.
        own, plan = Path(folder, agent), cast("Outcome | Deal", outcome).plan_for(agent)
        write_text(own / "domain.pddl", domain_text(task))
        write_text(own / "problem.pddl", problem_text(task))
        if plan is None:
            (own / "agreed.plan").unlink(missing_ok=True)  # An earlier run's plan would pass for this one's.
        else:
            write_text(own / "agreed.plan", str(plan))
    write_report(outcome.record, Path(folder, "report.html"))
