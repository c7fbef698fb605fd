"""How far a run is through its schedule, counted in steps or in wall time."""

from dataclasses import dataclass

from mmengine.runner import Runner

CLOCK_KEY = "skyspot_clock"  # where MMEngine's message hub holds the run's Clock


@dataclass
class Clock:
    steps: int
    budget_s: float | None = None  # for the whole run; given one, `steps` does not count
    overhead_s: float | None = None  # of the budget, what start-up and the last validation take
    trained_s: float = 0.0

    @property
    def training_budget_s(self) -> float:
        """Training gets at least half of a budget that is too short for the overhead."""
        assert self.budget_s is not None
        return max(self.budget_s - (self.overhead_s or 0), self.budget_s / 2)

    def progress(self, step: int) -> float:
        done = self.trained_s / self.training_budget_s if self.budget_s else step / self.steps
        return min(done, 1.0)


def progress_of(runner: Runner, step: int) -> float:
    """By the run's clock, or by the loop's steps in a config with no ClockHook."""
    clock = runner.message_hub.get_info(CLOCK_KEY) or Clock(runner.max_iters)
    return clock.progress(step)
