"""How each engine configuration has performed in one search. All costs and limits are in CPU seconds."""

from collections import deque
from collections.abc import Iterator, Sequence

from planning.engines.portfolio import EngineConfig
from planning.library.attempt import AttemptResult, AttemptStatus

LARGE_TASK = 1000
"""Above this many ground actions, the engines that read action schemas are tried first."""

MIN_LIMIT = 0.3

_UNCOUNTED = 5000
"""The size to assume for a task whose ground actions take too long to count."""


class EngineStats:
    """The record of each configuration. `size` is the number of ground actions, or None if they were not counted."""

    def __init__(self, configs: Sequence[EngineConfig], size: int | None) -> None:
        self.is_counted, self.size = size is not None, _UNCOUNTED if size is None else size
        self.configs = sorted(
            configs, key=lambda config: not (self.size > LARGE_TASK and config.for_large_tasks)
        )
        self.first_limit = 1.5 + self.size / 2000
        self.costs: dict[EngineConfig, float] = {}
        """For each configuration that has found plans, the longest time that a plan took."""
        self._errors: dict[EngineConfig, AttemptResult] = {}
        self._timed_out: set[EngineConfig] = set()
        self._useless: set[EngineConfig] = set()
        self._untried = deque(config for config in self.configs if not config.last_resort)

    @property
    def cost(self) -> float:
        """The expected cost of finding another plan."""
        return min(self.costs.values(), default=self.first_limit)

    @property
    def limit(self) -> float:
        """How long to let an attempt run."""
        return max(MIN_LIMIT, 3 * self.cost) if self.costs else self.first_limit

    @property
    def crashed(self) -> bool:
        return any(result.status is AttemptStatus.FAILED for result in self._errors.values())

    @property
    def unsupported(self) -> bool:
        """Whether no configuration can take the task at all."""
        statuses = [result.status for result in self._errors.values()]
        return statuses == [AttemptStatus.UNSUPPORTED] * sum(not c.last_resort for c in self.configs)

    def failures(self) -> Iterator[str]:
        """A sentence on what went wrong, for each engine whose configurations all failed."""
        for engine in dict.fromkeys(config.engine for config in self.configs):
            own = [config for config in self.configs if config.engine == engine and not config.last_resort]
            if all(config in self._errors and config not in self.costs for config in own):
                yield f"The engine {engine} was of no use: {self._errors[own[0]].cause.rstrip('.')}."

    def record_plan(self, config: EngineConfig, seconds: float) -> None:
        """Record how long an attempt took to find a plan. Only an anytime engine's very first plan counts."""
        if not (config.anytime and config in self.costs):
            self.costs[config] = max(seconds, self.costs.get(config, 0))
        self._untried = deque(other for other in self._untried if other != config)

    def record(self, config: EngineConfig, result: AttemptResult, whole_task: bool) -> None:
        """Record the end of an attempt. `whole_task` is true if the attempt had no restriction."""
        status = result.status
        if result.cause and not config.last_resort:
            self._errors.setdefault(config, result)
        if whole_task and config in self._untried:
            self._untried.remove(config)
        if status is AttemptStatus.TIMED_OUT:
            self._timed_out.add(config)
        elif whole_task and status is not AttemptStatus.INVALID and config not in self.costs:
            self._useless.add(config)

    def ranked(self) -> list[EngineConfig]:
        """The configurations that have found plans, cheapest first, and then those that have not timed out.

        A configuration that can quickly tell that there is no plan comes before all others, so small tasks end soon.
        """
        others = [
            c for c in self.configs if c not in self.costs and c not in self._useless and not c.last_resort
        ]
        ranked = sorted(self.costs, key=self.costs.__getitem__)
        ranked += [c for c in others if c not in self._timed_out]
        ranked.sort(
            key=lambda c: not ((c.anytime or (c.exhaustive and c.ignores_time)) and self._is_quick(c))
        )
        return ranked or others

    def optimizing(self) -> list[EngineConfig]:
        """The configuration to use when the metric matters: the first if that is anytime, or else the best ranked."""
        first = self.configs[0]
        return [first] if first.anytime and first not in self._errors else self.ranked()[:1]

    def untried(self) -> EngineConfig | None:
        """A configuration that has not tried the whole task and has not timed out. Each is returned only once."""
        while self._untried:
            if (config := self._untried.popleft()) not in self._timed_out:
                return config
        return None

    def _is_quick(self, config: EngineConfig) -> bool:
        return self.costs.get(config, self.cost) < MIN_LIMIT
