"""Where the time of a training step goes, in an ordinary run of a config."""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from mmdet.registry import HOOKS
from mmengine.hooks import Hook
from mmengine.runner import Runner

from skyspot.cli.job_options import add_job_options, job_from
from skyspot.training.train import train

_OVERHEAD = ("loader", "assigner", "runner")
seconds: dict[str, float] = defaultdict(float)


def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        start = time.perf_counter()
        result = function(*args, **kwargs)
        seconds[name] += time.perf_counter() - start
        return result

    return call


@HOOKS.register_module()
class StopwatchHook(Hook):
    """Times the second half of the run, when the frames are in the cache."""

    def before_train(self, runner: Runner) -> None:
        model, wrapper, loop = runner.model, runner.optim_wrapper, runner.train_loop
        assigner = model.bbox_head.assigner
        assigner.assign = timed("assigner", assigner.assign)
        model.loss = timed("forward and loss", model.loss)
        wrapper.backward = timed("backward", wrapper.backward)
        wrapper.step = timed("optimiser", wrapper.step)
        loop.run_iter = timed("runner", loop.run_iter)
        for hook in runner.hooks:
            if type(hook).__name__ == "MistakeMiningHook":
                hook.after_train_iter = timed("mining", hook.after_train_iter)

    def before_train_iter(self, runner: Runner, **_: Any) -> None:
        if runner.iter == runner.max_iters // 2:
            seconds.clear()
            self.start = time.perf_counter()
        elif runner.iter == runner.max_iters - 1:
            total, steps = time.perf_counter() - self.start, runner.iter - runner.max_iters // 2
            parts = dict(seconds, loader=total - seconds["runner"])
            inside = ("forward and loss", "backward", "optimiser", "mining")
            parts["runner"] -= sum(seconds[name] for name in inside)
            parts["forward and loss"] -= parts["assigner"]
            for name, spent in [*parts.items(), ("step", total)]:
                print(f"{name:<18}{1000 * spent / steps:6.2f} ms {spent / total:6.1%}")
            print(f"{', '.join(_OVERHEAD)}: {sum(parts[name] for name in _OVERHEAD) / total:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_job_options(parser)
    parser.add_argument("--steps", type=int, default=1000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as args.work_dir:
        options = {"recipe.steps": args.steps, "custom_hooks": [{"type": "StopwatchHook"}]}
        train(job_from(args, **options))


if __name__ == "__main__":
    main()
