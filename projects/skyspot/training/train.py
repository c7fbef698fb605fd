"""A training run, from a config to model.safetensors and its scores."""

import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmengine.dist import is_main_process, master_only
from mmengine.hooks import EMAHook
from mmengine.runner import Runner

from skyspot.core.errors import ConfigError
from skyspot.core.spec import THERMAL_PERCENTILES, ModelSpec
from skyspot.datasets import read_split
from skyspot.datasets.checks import check_images, check_trainable
from skyspot.datasets.records import name_key
from skyspot.training.checkpoints import read_checkpoint
from skyspot.training.config.facts import DataFacts
from skyspot.training.config.recipe import Data
from skyspot.training.config.resolve import channels_of, detection_settings, resolve, scaling_of
from skyspot.training.hooks.clock import ClockHook
from skyspot.training.job import Job
from skyspot.training.launch import blaming, build_runner, joined
from skyspot.training.model_file import MODEL_FILE, write_model_file
from skyspot.training.outcome import Outcome, save_outcome
from skyspot.training.weights import check_fit, detector_of, local_start_weights
from skyspot.training.work_dir import choose_work_dir, latest_checkpoint, refuse_to_overwrite


def train(
    job: Job,
    minutes: float | None = None,
    resume: str | None = None,
    amp: bool | None = None,
    started: float | None = None,
) -> Outcome:
    """`resume` is a checkpoint, or "auto" for the latest. `minutes` count from `started`."""
    started = started or time.monotonic()
    config = job.load_with_splits()
    if minutes and "recipe" not in config:
        raise ConfigError(
            f"{job.config}: --minutes needs a recipe, as a plain config has a fixed schedule; "
            "base it on configs/_base_/recipes/crops.py"
        )
    with joined(job.launcher, config) as machine:
        if not resume and config.get("resume"):
            resume = config.get("load_from") or "auto"
        asked = job.work_dir or config.get("work_dir")
        work_dir = choose_work_dir(asked, job.name, resuming=resume == "auto")
        checkpoint = latest_checkpoint(work_dir) if resume == "auto" else resume
        refuse_to_overwrite(work_dir, checkpoint)
        config["resume"] = bool(checkpoint)
        if checkpoint:
            saved = _saved_run(checkpoint)
            config["load_from"] = str(checkpoint)
            config["randomness"] = config.get("randomness", {}) | {"seed": saved.get("seed")}
            minutes = minutes or (saved.get("clock", {}).get("budget_s") or 0) / 60 or None
        _set_amp(config, amp, machine.cuda)

        facts = _read_data(config, resuming=bool(checkpoint)) if Data.of(config).root else None
        with blaming(job.config):
            plain = resolve(config, facts, machine, minutes) if facts else config
            runner = build_runner(plain, work_dir, job.launcher)
            # Built now, so that a wrong key is reported as one.
            _ = runner.train_loop, runner.val_loop
            runner.optim_wrapper = runner.build_optim_wrapper(runner.optim_wrapper)
        if start := local_start_weights(config):
            _say(check_fit(runner, start, exact=bool(checkpoint)))
        for hook in runner.hooks:
            if isinstance(hook, ClockHook):
                hook.started = started
        _say(f"{'Resuming' if checkpoint else 'Training'} in {work_dir}")
        runner.train()

        outcome = save_outcome(runner.val_loop, _final_metrics(runner), work_dir)
        if is_main_process():
            metainfo = runner.train_dataloader.dataset.metainfo
            spec = ModelSpec(
                class_names=facts.class_names if facts else tuple(metainfo.get("classes", ())),
                channels=channels_of(plain["model"]),
                scaling=scaling_of(plain) or 1.0,
                thermal_percentiles=metainfo.get("thermal_percentiles", THERMAL_PERCENTILES),
                suppression=detection_settings(plain["model"]),
                score_threshold=outcome.scores.threshold if outcome.scores else None,
                object_size_px=metainfo.get("object_size_px"),
                metres_per_px=facts.metres_per_px if facts else None,
                training_data=Path(Data.of(config).root or "").name,
            )
            write_model_file(work_dir / MODEL_FILE, _final_weights(runner), spec, plain["model"])
        return outcome


def _saved_run(checkpoint: str | Path) -> dict[str, Any]:
    content = read_checkpoint(checkpoint)
    if "optimizer" not in content:
        raise ConfigError(
            f"{checkpoint} has no optimiser state to resume; "
            f"start from its weights with --cfg-options load_from={checkpoint}"
        )
    return content["meta"]


def _read_data(config: dict[str, Any], resuming: bool) -> DataFacts:
    """Read and check both splits, so that every fault in them is found before training starts."""
    data = Data.of(config)
    assert data.root
    split = read_split(data.root, data.train)
    if data.val is None:
        check_images(split)
        _say(f"{len(split.records)} images; any labels are left unused")
        return DataFacts((), scaling=scaling_of(config) or 1.0, images=len(split.records))
    if data.classes:
        split = split.with_classes(data.classes, "the config")
    # Fine-tuning may learn new classes. If they are the old ones, it keeps their old order.
    start = local_start_weights(config)
    saved = read_checkpoint(start)["meta"].get("dataset_meta", {}) if start else {}
    names = saved.get("classes")
    if names and (resuming or {*map(name_key, names)} == {*map(name_key, split.class_names)}):
        split = split.with_classes(names, f"the checkpoint {start}")
    val = read_split(data.root, data.val).with_classes(split.class_names, f"{split.name} split")
    check_trainable(split, val)
    for part in (split, val):
        check_images(part)
        _say(part.summary())
    channels = channels_of(config["model"])
    facts = DataFacts.of(split, scaling_of(config), channels if isinstance(channels, int) else None)
    if resuming and "thermal_percentiles" in saved:
        facts = replace(facts, thermal_percentiles=saved["thermal_percentiles"])
    _say(f"classes: {', '.join(split.class_names)}")
    _say(f"{'grey' if facts.channels == 1 else 'RGB'} input at scale {facts.scaling}")
    return facts


def _set_amp(config: dict[str, Any], amp: bool | None, cuda: bool) -> None:
    wrapper = config.get("optim_wrapper", {})
    if amp is None:
        return
    if "recipe" in config or wrapper.get("type") == "GuardedOptimWrapper":
        wrapper["amp"] = amp
    elif amp and cuda:
        wrapper.update(type="AmpOptimWrapper", loss_scale="dynamic")
    elif amp:
        raise ConfigError("--amp on a CPU needs a config with a recipe; leave the flag out")
    elif wrapper.get("type") == "AmpOptimWrapper":
        wrapper["type"] = "OptimWrapper"
        for key in ("loss_scale", "dtype"):
            wrapper.pop(key, None)


def _final_metrics(runner: Runner) -> dict[str, Any]:
    """The loop validates after its last step, unless it was resumed with none left to take."""
    logged = runner.message_hub.log_scalars
    if runner.val_loop is None:
        return {"loss": round(logged["train/loss"].mean(50), 4)} if "train/loss" in logged else {}
    metrics = {
        k.removeprefix("val/"): v.current() for k, v in logged.items() if k.startswith("val/")
    }
    return metrics or runner.val_loop.run()


def _final_weights(runner: Runner) -> dict[str, Any]:
    """The ones that were validated: the moving average where there is one."""
    for hook in runner.hooks:
        if isinstance(hook, EMAHook):
            return hook.ema_model.module.state_dict()
    return detector_of(runner).state_dict()


@master_only
def _say(text: str) -> None:
    print(text, file=sys.stderr)
