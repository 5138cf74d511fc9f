"""Choosing the next job, and deciding when to stop. All effort is counted in CPU seconds.

Until there is a plan, the most promising configuration keeps running, while the others take turns under growing
limits. After that there are several tactics, such as looking for a different plan or planning a stretch again. A free
core goes to the tactic that has spent the least since it last made progress on this task.
"""

import logging
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import inf
from time import monotonic

from planning.engines.concurrency import sequence_suffices
from planning.engines.kairos import proofs_hold
from planning.library.attempt import Attempt, AttemptResult, AttemptStatus, Found
from planning.library.bounds import Bound, Bounding
from planning.library.budget import NO_LIMIT, Effort
from planning.library.candidates import Candidates
from planning.library.choosing import Choosing
from planning.library.engine_stats import EngineStats
from planning.library.library import Headway
from planning.library.restriction import UNRESTRICTED, Restriction
from planning.library.tactics import Job, Tactic, Tactics
from planning.limits import cores
from planning.model.numbers import approximately
from planning.model.plan import Plan
from planning.phases import log_phase
from planning.reachability import unsolvable
from planning.reachability.exploration import TooManyCalls
from planning.simulation.run import Run
from planning.simulation.simulator import check
from planning.simulation.valuation import cost, has_thresholds, measure, measures_time

logger = logging.getLogger(__name__)

GROWTH = 4
"""An attempt that timed out is tried again with a limit this many times as long."""

_HEAD_START = 0.6
"""The seconds on the clock for which an anytime engine has the cores to itself, unless it finds a plan sooner."""

_PROOF_SECONDS = 5
"""How long the first attempt may go on for a proof, once another configuration has found that there is no plan."""

_SLOW_INSERTION = 2
"""The seconds on the clock after which an insertion that has no plan counts as slow."""

_MOST_THREADS = 4

_CHOOSING_WEIGHT = 8
"""Where ruin and recreate works at all, long runs of it are the best use of spare time. It gets this many shares."""

_FAR_BEHIND = 0.15
"""A plan is far from the best if its cost is higher by this share."""


class Scheduler:
    """The state of one search for `k` plans."""

    def __init__(self, candidates: Candidates, k: int, stats: EngineStats, seed: int, effort: Effort) -> None:
        self.candidates, self.k, self.stats, self.effort = candidates, k, stats, effort
        self.tactics = Tactics(candidates, k, self.stats, effort, seed)
        self.unsolvable: str | None = None
        """A proof that there is no plan."""
        self.rough: dict[Attempt, Plan] = {}
        """For each attempt on the whole task, the valid plan that it is still pruning."""
        self._wasted = 0.0
        """The CPU seconds since the latest progress, apart from those of the first attempts on the whole task."""
        self._max_limit = self.stats.first_limit + self.stats.size / 20 if effort.hurried else NO_LIMIT
        self._urgent: deque[Attempt] = deque()
        self._retries: deque[Attempt] = deque()
        self._running: dict[Job, Tactic | None] = {}
        self._origins: dict[Restriction, Tactic | None] = {}
        self._started_at: dict[Job, float] = {}
        self._spent: dict[Tactic | None, float] = defaultdict(float)
        """For each tactic, the CPU seconds since it last made progress."""
        self._successful: set[Job] = set()
        self._standing = candidates.standing(k)
        self.headway = self._headway()
        self._main_plan = inf, inf
        """When the latest plan of the first attempt came, and its cost."""
        self._began, self._first_plan_at = monotonic(), inf
        self._banning_seconds = 0.0
        """The part of `_wasted` that went into attempts at a different plan."""
        self._unrestricted_seconds = 0.0
        """The CPU seconds spent on the unrestricted task."""
        first, *others = self.stats.configs
        self._main = Attempt(UNRESTRICTED, first, self._max_limit, seed)
        if first.anytime:
            # With time to use, it is better to let this search go on than to start it again.
            stall = effort.stall * (2 if effort.uses_limit else 1)
            self._main = replace(self._main, stall=stall, threads=min(cores(), _MOST_THREADS))
        head_start = effort.stall / 2 if effort.hurried else _HEAD_START
        self._head_start_ends = self._began + (head_start if first.anytime else 0)
        # With a seed in hand, only an anytime engine is worth running on the whole task at once.
        self._has_main_ended = bool(candidates) and not first.anytime
        if not self._has_main_ended:
            self._urgent.append(self._main)
        if not candidates:
            self.tactics.open.add(UNRESTRICTED)
            self._urgent += (
                self.tactics.on_whole_task(config) for config in others if not config.last_resort
            )

    def take(self) -> Job | None:
        """The most promising job, or None if there is none for now."""
        # On an easy task the anytime engine is done in a moment, and starting the others would only slow it down.
        is_early = monotonic() < self._head_start_ends or self._main in self.rough
        if is_early and self._main in self._running and not self.candidates:
            return None
        job = None if self.candidates else self.tactics.mending() or self._insertion()
        job, tactic = job or self._pop(self._urgent), None
        if not job:
            tactic, job = self._from_tactics()
        if job := job or (None if self._is_idle else self._pop(self._retries)):
            if isinstance(job, Attempt):  # A tactic also pays for the retries that follow from its attempt.
                tactic = self._origins.setdefault(job.restriction, tactic)
            self._running[job], self._started_at[job] = tactic, monotonic()
        return job

    def _insertion(self) -> Job | None:
        """Insert goals once the first engine has had its head start, and again before an engine gets a longer limit.

        Most hurried searches are small, and many have no plan. So there it waits until an engine has timed out.
        """
        if self._is_done or UNRESTRICTED not in self.tactics.open or self._main in self._urgent:
            return None
        is_first = not self.effort.hurried and not self.tactics.has_inserted
        is_running = any(isinstance(job, Choosing) for job in self._running)
        is_next = bool(self._retries) and not self._urgent and not is_running
        return self.tactics.insertion() if is_first or is_next else None

    def _from_tactics(self) -> tuple[Tactic | None, Job | None]:
        """The next job of the tactic that has wasted the least. A job that is running counts with its whole limit."""
        spent = self._spent.copy()
        for running, tactic in self._running.items():
            spent[tactic] += running.patience if isinstance(running, Choosing) else self.stats.limit
        if self.tactics.goes_on and self._choosing_works:
            spent[self.tactics.choosing] /= _CHOOSING_WEIGHT
        for tactic in sorted(self._usable_tactics(), key=spent.__getitem__):
            if job := tactic():
                return tactic, job
        return None, None

    @property
    def extra_slots(self) -> int:
        """An insertion that is slow to start must not keep the other engines from their first turn."""
        if self.candidates or not self._urgent:
            return 0
        began = (self._started_at[job] for job in self._running if isinstance(job, Choosing))
        return int(monotonic() > min(began, default=inf) + _SLOW_INSERTION)

    @property
    def has_more(self) -> bool:
        """Whether `take` may give a job if it is asked again, though nothing has ended."""
        return self.tactics.may_branch and self.tactics.different_plan in self._usable_tactics()

    def charge(self, seconds: float) -> None:
        """Count the time spent on choosing jobs, most of which goes into the ban tree."""
        self._wasted += seconds
        self._banning_seconds += seconds

    def wants(self, job: Job) -> bool:
        """Whether a job that is running or queued is still useful."""
        if self._is_done:
            return False
        if job == self._main and job.config.anytime:
            return self._wants_anytime_search()
        if isinstance(job, Attempt) and job.restriction == UNRESTRICTED:
            if job in self.rough:
                return True
            if self.candidates or self._main in self.rough:
                return job.limit <= self.stats.limit and not self.tactics.is_complete
            return UNRESTRICTED in self.tactics.open
        if isinstance(job, Choosing):
            return not (self.candidates and self.tactics.is_complete)
        if isinstance(job, Attempt) and self._is_idle:
            return bool(job.restriction.banned) and self._lacks_plans
        return True

    def cancel(self, job: Job) -> None:
        del self._running[job]
        self._log(job, "stopped")

    def _log(self, job: Job, ending: str) -> None:
        result = "found plans" if job in self._successful else ending
        if job in self._successful and self.candidates:
            result += f", and the best now ends at {approximately(self.candidates.leaders()[0].makespan)}"
        log_phase(str(job), monotonic() - self._started_at.pop(job), result)

    def receive(self, job: Job, part: Found | Bound, seconds: float) -> None:
        """Record a plan or a bound from a job that has run for this long, and may go on."""
        if isinstance(part, Bound):
            self.tactics.bound = part
            self.headway = self._headway()
            return
        assert not isinstance(job, Bounding)
        engine = job.config.engine if isinstance(job, Attempt) else job.engine
        if isinstance(job, Attempt):
            self.rough.pop(job, None)
            if not job.restriction.stretch:
                self.stats.record_plan(job.config, seconds)
            if part.rough:
                self.rough[job] = part.plan
                return
        self._successful.add(job)
        self._first_plan_at = min(self._first_plan_at, monotonic())
        self.tactics.add(job, part, engine)
        self.headway = self._headway()
        if job == self._main:
            self._main_plan = monotonic(), self._cost(check(self.candidates.task, part.plan))
        if (standing := self.candidates.standing(self.k)).is_ahead_of(self._standing):
            self._standing = standing
            self._wasted = self._banning_seconds = self._spent[self._running[job]] = 0

    def _cost(self, run: Run) -> float:
        return float(cost(run, self.candidates.values[0]))

    def _headway(self) -> Headway:
        candidates, bound = self.candidates, self.tactics.bound
        best = measure(candidates.leaders()[0], candidates.values[0]) if candidates else None
        return Headway(min(len(candidates), self.k), best, bound.least if bound else None)

    def report(self, job: Job, result: AttemptResult, seconds: float) -> None:
        """Record the end of a job, and queue the attempts that follow from it."""
        tactic = self._running.pop(job)
        self._log(job, result.status.name.lower().replace("_", " ") if isinstance(job, Attempt) else "done")
        self._has_main_ended |= job == self._main
        whole_task = isinstance(job, Attempt) and job.restriction == UNRESTRICTED
        if whole_task and (job == self._main or not self.candidates):
            self._unrestricted_seconds += seconds
        else:
            self._wasted += seconds
            self._spent[tactic] += seconds
            self._banning_seconds += seconds if isinstance(job, Attempt) and job.restriction.banned else 0
        if isinstance(job, Choosing) and result.status in (AttemptStatus.UNSUPPORTED, AttemptStatus.FAILED):
            if result.status is AttemptStatus.FAILED and self.tactics.chooses:
                logger.warning("The search for a better choice of steps has failed: %s", result.cause)
            self.tactics.chooses = False
        if not isinstance(job, Attempt) or job.restriction.stretch:
            return
        if job in self._successful and result.status is not AttemptStatus.OPTIMAL:
            result = AttemptResult(AttemptStatus.FOUND)
        self.stats.record(job.config, result, whole_task)
        if job == self._main and not self.candidates and not self.stats.is_counted:
            # Our own proof was put off, so that the engine could start at once. Now it is worth its time.
            with suppress(TooManyCalls):
                self.unsolvable = unsolvable(self.candidates.task)
        if job == self._main and result.status in (AttemptStatus.REFUTED, AttemptStatus.OPTIMAL):
            self._accept_proof(job, result.status)
        if job in self._successful:
            return
        if self._conclusive(job, result):
            self.tactics.close(job.restriction)
        else:
            self._follow_up(job, result)

    def _wants_anytime_search(self) -> bool:
        """Whether the first attempt should go on. Without a plan of its own, it gives way to what others have shown."""
        if self._main in self._successful or self._main in self.rough:
            return not self.tactics.is_settled and not self._is_main_left_behind
        if self.candidates:
            return monotonic() < self._first_plan_at + self.effort.stall / 2 and not self.tactics.is_settled
        is_open = UNRESTRICTED in self.tactics.open
        return monotonic() < self._began + (
            self._max_limit if is_open else min(2 * self.effort.stall, _PROOF_SECONDS)
        )

    @property
    def _choosing_works(self) -> bool:
        return any(isinstance(job, Choosing) for job in self._successful)

    @property
    def _is_main_left_behind(self) -> bool:
        """Whether the first attempt has long been silent, while ruin and recreate is far ahead of it."""
        came_at, amount = self._main_plan
        if not self._choosing_works or monotonic() < came_at + self.effort.stall / 3:
            return False
        best = self._cost(self.candidates.leaders()[0])
        return amount - best > _FAR_BEHIND * abs(best)

    @property
    def _is_done(self) -> bool:
        return bool(self.unsolvable) or self.tactics.is_finished

    @property
    def _is_idle(self) -> bool:
        """Whether so much effort has brought no progress that no new job should start. Small tasks get less."""
        if not self.candidates or self.tactics.goes_on:
            return False
        if len(self.candidates) < self.k:
            return self._wasted > max(min(self.effort.idle_short, 40 * self.stats.limit), self.stats.cost)
        spent = self._unrestricted_seconds if self._has_main_ended else inf
        return self._wasted > max(min(self.effort.idle, max(4, 4 * spent)), self.stats.cost)

    @property
    def _lacks_plans(self) -> bool:
        """Whether to go on looking for different plans in an idle search. What other tactics wasted does not count."""
        tries = 2 if self._main.config.anytime else 8  # Other engines need their whole limit to fail.
        patience = max(self.effort.idle_short / 2, tries * self.stats.cost)
        return len(self.candidates) < self.k and self._banning_seconds <= patience

    @property
    def _should_branch(self) -> bool:
        """While there is no plan, the ban tree gets a quarter of the effort."""
        return (
            bool(self.candidates) or not self._retries or self._wasted <= 1 + self._unrestricted_seconds / 3
        )

    def _usable_tactics(self) -> list[Tactic]:
        if self._is_done:
            return []
        if not self.candidates:
            return [self.tactics.different_plan] if self._should_branch else []
        if self._is_idle:
            return self.tactics.for_best_plans + ([self.tactics.different_plan] if self._lacks_plans else [])
        return self.tactics.with_plans

    @cached_property
    def _sequence_suffices(self) -> bool:
        return sequence_suffices(self.candidates.task)

    def _accept_proof(self, attempt: Attempt, claim: AttemptStatus) -> None:
        """Take an engine's proof about the whole task, if its assumptions hold."""
        task, first = self.candidates.task, self.candidates.values[0]
        if not proofs_hold(task):
            return
        if claim is AttemptStatus.REFUTED and not self.candidates and not self.unsolvable:
            self.tactics.proved_by = engine = attempt.config.engine
            self.unsolvable = (
                f"That is proved by the engine {engine}, and planmoot has not checked its proof."
            )
        elif claim is AttemptStatus.OPTIMAL and not (measures_time(first) or has_thresholds(first)):
            instant = not any(action.durative for action in task.domain.actions.values())
            if instant and measure(self.candidates.leaders()[0], first) is not None:
                self.tactics.proved_by = attempt.config.engine

    def _conclusive(self, attempt: Attempt, result: AttemptResult) -> bool:
        """Whether no other configuration needs to try. This ends a search early, but is never reported as a proof."""
        restricted, config = attempt.restriction != UNRESTRICTED, attempt.config
        # An engine that ignores time misses the plans whose steps must overlap, so its no counts only without those.
        if result.status in (AttemptStatus.NO_PLAN, AttemptStatus.REFUTED) and config.anytime and restricted:
            return self._sequence_suffices or not config.ignores_time
        no_plan = AttemptStatus.REFUTED if config.anytime else AttemptStatus.NO_PLAN
        if result.status is no_plan and config.exhaustive:
            is_enough = config.anytime and not self.effort.persistent
            return self._sequence_suffices or is_enough or (restricted and not config.ignores_time)
        return result.status is AttemptStatus.UNREACHABLE

    def _follow_up(self, attempt: Attempt, result: AttemptResult) -> None:
        """Queue what to try after an attempt that gave neither a valid plan nor a conclusive no."""
        restriction, config, status = attempt.restriction, attempt.config, result.status
        if status is AttemptStatus.INVALID and restriction.only_bans:
            self.tactics.add_invalid(attempt, result.plan)
        exhausted = status is AttemptStatus.REFUTED or (status is AttemptStatus.NO_PLAN and config.exhaustive)
        if exhausted and not config.ignores_time:  # A plan is now unlikely.
            self._max_limit = min(self._max_limit, GROWTH * self.stats.first_limit)
        if attempt == self._main and status in (AttemptStatus.NO_PLAN, AttemptStatus.REFUTED):
            self._urgent.extendleft(
                self.tactics.on_whole_task(c) for c in self.stats.configs if c.last_resort
            )
        if attempt.fallbacks:
            following = replace(attempt, config=attempt.fallbacks[0], fallbacks=attempt.fallbacks[1:])
            (self._retries if status is AttemptStatus.TIMED_OUT else self._urgent).append(following)
        if status is AttemptStatus.TIMED_OUT and restriction in self.tactics.open and attempt != self._main:
            self._retries.append(
                replace(attempt, limit=attempt.limit * GROWTH, seed=attempt.seed + 1, fallbacks=())
            )

    def _pop(self, queue: deque[Attempt]) -> Attempt | None:
        """Take the first attempt in the queue that is still useful, and drop those before it."""
        while queue:
            attempt = queue.popleft()
            affordable = queue is self._urgent or attempt.limit <= max(self._max_limit, self.stats.limit)
            is_open = attempt.restriction in self.tactics.open and affordable
            if (is_open or attempt == self._main) and self.wants(attempt):
                return attempt
        return None
