"""A CP-SAT model to which constraints are added, with a limit on its size."""

from collections.abc import Iterable
from typing import TypeAlias

from ortools.sat.python.cp_model import BoundedLinearExpression, CpModel, IntVar, LinearExpr
from ortools.sat.python.cp_model_helper import Literal

Truth: TypeAlias = Literal | bool
"""A literal of the model, or a truth value that is known already."""
Whole: TypeAlias = LinearExpr | int
"""A whole number in the model."""

LARGEST_SUM = 2**60
"""The solver refuses a model in which a sum may not fit in 64 bits."""
SMALL, LARGE = 30_000, 500_000
"""Sizes of models, in constraints. A plan whose model is not small is first improved piece by piece. No model is
more than large, which keeps the memory under 1 GB."""


class TooLarge(Exception):
    """The model has reached its limit. Each constraint in it is right, so it is still a relaxation of the whole."""


def negated(truth: Truth) -> Truth:
    return not truth if isinstance(truth, bool) else ~truth


class Logic:
    """Adds at most `room` constraints to the model `cp`, and leaves out those that are known to hold."""

    def __init__(self, room: int) -> None:
        self.cp, self.room = CpModel(), room

    def flag(self) -> IntVar:
        return self.cp.new_bool_var("")

    def number(self, low: int, high: int) -> IntVar:
        return self.cp.new_int_var(low, high, "")

    def one_of(self, *truths: Truth) -> None:
        """Require that at least one of the truths holds."""
        if not any(truth is True for truth in truths):
            self.spend()
            self.cp.add_bool_or([truth for truth in truths if truth is not False])

    def require(self, relation: BoundedLinearExpression | bool, *when: Truth) -> None:
        """Require the relation if all of `when` hold."""
        if isinstance(relation, bool):
            self.one_of(relation, *map(negated, when))
        elif not any(truth is False for truth in when):
            self.spend(3)  # It costs the solver more than a clause does.
            self.cp.add(relation).only_enforce_if([truth for truth in when if truth is not True])

    def implying(self, relation: BoundedLinearExpression | bool) -> Truth:
        """A truth that holds only if the relation does."""
        if isinstance(relation, bool):
            return relation
        self.require(relation, flag := self.flag())
        return flag

    def all_of(self, truths: Iterable[Truth]) -> Truth:
        """A truth that holds exactly when all of these do."""
        open_ones = [truth for truth in truths if truth is not True]
        if any(truth is False for truth in open_ones):
            return False
        if len(open_ones) < 2:
            return open_ones[0] if open_ones else True
        flag = self.flag()
        for truth in open_ones:
            self.one_of(~flag, truth)
        self.one_of(flag, *map(negated, open_ones))
        return flag

    def any_of(self, truths: Iterable[Truth]) -> Truth:
        """A truth that holds exactly when one of these does."""
        return negated(self.all_of(map(negated, truths)))

    def spend(self, constraints: int = 1) -> None:
        self.room -= constraints
        if self.room < 0:
            raise TooLarge
