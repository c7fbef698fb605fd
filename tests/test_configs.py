import copy

import numpy as np
import pytest
import torch

from skyspot.datasets import read_split
from skyspot.training.config.facts import DataFacts
from skyspot.training.config.files import shipped_configs
from skyspot.training.config.resolve import Machine, detection_settings, resolve
from skyspot.training.config.tree import nodes
from skyspot.training.job import Job
from support import build

FACTS = DataFacts(("a", "b", "c"), 21.5, images=2400, sizes_wh=np.full((9, 2), 21.5))


def resolved(name, facts=FACTS, ranks=1):
    return resolve(Job(name, "data").load(), facts, Machine(ranks))


@pytest.mark.parametrize("name", shipped_configs())
def test_every_shipped_config_resolves_to_a_model_that_builds(name):
    config = Job(name, "data").load()
    before = copy.deepcopy(config)
    plain = resolve(config, FACTS, Machine())
    assert config == before
    assert "from_data" not in str(plain) and "recipe" not in plain
    with torch.device("meta"):
        model = build(plain["model"])
    if name.startswith("fcmae"):
        assert "val_cfg" not in plain
        return
    assert detection_settings(plain["model"])["max_per_img"] == 500
    assert plain["val_evaluator"]["max_detections"] == 500
    heads = getattr(model, "roi_head", model).bbox_head.modules()
    assert {head.num_classes for head in heads if hasattr(head, "num_classes")} == {3}


def test_yolo_irs_recipe():
    plain = resolved("yolo_ir_hit_uav")
    assert plain["train_cfg"]["max_iters"] == 300 * 100
    assert plain["optim_wrapper"]["sum_batches"] == 3
    assert plain["optim_wrapper"]["optimizer"]["weight_decay"] == pytest.approx(5e-4 * 72 / 64)
    assert [node["constant_px"] for node in nodes(plain) if "constant_px" in node] == [21.5] * 3


def test_st_yolos_recipe_on_four_ranks():
    plain = resolved("st_yolo_visdrone", ranks=4)
    assert plain["train_cfg"]["max_iters"] == 200 * 38
    assert plain["optim_wrapper"]["sum_batches"] == 1
    assert plain["custom_hooks"][1]["warmup_steps"] == 3 * 38


def test_object_size_and_anchors_are_taken_at_input_scale(coco_root):
    train = read_split(coco_root, "train")
    native = (200**0.5 + 336**0.5) / 2
    assert DataFacts.of(train, None).object_size_px == pytest.approx(native, abs=0.01)
    shrunk = DataFacts.of(train, (12, 12))
    assert shrunk.object_size_px == pytest.approx(native / 8, abs=0.01)
    assert np.max(resolved("yolov5n_quick", shrunk)["model"]["bbox_head"]["anchors"]) < 5


@pytest.mark.parametrize("name", ["yolo_ir_hit_uav", "retinanet_r18_quick"])
def test_a_relative_path_is_from_the_current_folder(name, tmp_path):
    roots = {node["data_root"] for node in nodes(resolved(name)) if "data_root" in node}
    assert roots == {str(tmp_path.resolve() / "data")}
