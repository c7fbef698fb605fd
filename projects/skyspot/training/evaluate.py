"""Scoring saved weights, with their config or from a model file alone."""

import tempfile
from pathlib import Path
from typing import Any

from skyspot.core.detections import MAX_DETECTIONS
from skyspot.core.errors import ConfigError
from skyspot.datasets import read_split
from skyspot.datasets.checks import check_images
from skyspot.training.checkpoints import read_checkpoint
from skyspot.training.config.facts import DataFacts
from skyspot.training.config.recipe import Data
from skyspot.training.config.resolve import SCORING_META_KEYS, Machine, detection_settings, resolve
from skyspot.training.job import Job
from skyspot.training.launch import blaming, build_runner, joined
from skyspot.training.outcome import Outcome, save_outcome
from skyspot.training.weights import check_fit
from skyspot.training.work_dir import choose_work_dir

_TRAINING_KEYS = ("train_cfg", "train_dataloader", "optim_wrapper", "param_scheduler")


def evaluate(job: Job, weights: Path, dump: Path | None = None, tta: bool = False) -> Outcome:
    """Score `weights` as the job's config says. `dump` is MMDetection's pickle of the results."""
    config = job.load_with_splits()
    with joined(job.launcher, config) as machine:
        folder = choose_work_dir(job.work_dir, f"{job.name}_test")
        with blaming(job.config):
            plain = _scoring_config(config, weights, machine)
        if tta:
            _add_mirrored_pass(plain)
        if dump:
            evaluators = plain["test_evaluator"]
            plain["test_evaluator"] = [
                *(evaluators if isinstance(evaluators, list) else [evaluators]),
                {"type": "DumpDetResults", "out_file_path": str(dump)},
            ]
        return _run(plain, weights, folder, job.launcher, job.config)


def _scoring_config(config: dict[str, Any], weights: Path, machine: Machine) -> dict[str, Any]:
    """What came from the data is that of the weights, whatever data is being scored."""
    data = Data.of(config)
    if data.val is None:
        raise ConfigError("pre-training has no score; train a detector with --weights")
    if data.root:
        saved = read_checkpoint(weights)["meta"].get("dataset_meta", {})
        split = read_split(data.root, data.test or data.val)
        names = tuple(saved.get("classes") or data.classes or split.class_names)
        check_images(split.with_classes(names, f"the model {weights}"))
        config = resolve(config, DataFacts.saved_in(saved, names), machine)
    scoring = {key: value for key, value in config.items() if key not in _TRAINING_KEYS}
    return scoring | {"custom_hooks": [], "load_from": str(weights), "resume": False}


def _add_mirrored_pass(config: dict[str, Any]) -> None:
    """MMDetection's test-time augmentation: the config's own, or else the image and its mirror."""
    dataset = config["test_dataloader"]["dataset"]
    *loading, packing = dataset["pipeline"]
    flips = [{"type": "RandomFlip", "prob": chance} for chance in (0.0, 1.0)]
    packing = packing | {"meta_keys": (*SCORING_META_KEYS, "flip", "flip_direction")}
    mirrored = [*loading, {"type": "TestTimeAug", "transforms": [flips, [packing]]}]
    dataset["pipeline"] = config.get("tta_pipeline", mirrored)
    cap = detection_settings(config["model"]).get("max_per_img", MAX_DETECTIONS)
    merging = {"nms": {"type": "nms", "iou_threshold": 0.5}, "max_per_img": cap}
    wrapper = config.get("tta_model", {"type": "DetTTAModel", "tta_cfg": merging})
    config["model"] = wrapper | {"module": config["model"]}


def _run(
    config: dict[str, Any], weights: Path, folder: Path, launcher: str, source: object
) -> Outcome:
    # Not in `folder`, which may be a training run's, with its own config and log.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        with blaming(source):
            runner = build_runner(config, Path(scratch), launcher)
            loop = runner.test_loop
        check_fit(runner, weights, exact=True)
        return save_outcome(loop, runner.test(), folder)
