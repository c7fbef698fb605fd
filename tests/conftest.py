import os

os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["OMP_NUM_THREADS"] = "1"  # the tests run in several processes

import pytest
import torch

import skyspot.plugins  # noqa: F401  (before any test imports mmdet.models or mmcv.ops)
from browser import Page, start_chromium
from support import write_coco


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(autouse=True)
def _seeded_in_a_scratch_folder(tmp_path, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def coco_root(tmp_path_factory):
    """A small dataset that tests share, and must leave unchanged."""
    return write_coco(tmp_path_factory.mktemp("coco"))


@pytest.fixture(scope="session")
def browser():
    with start_chromium() as driver:
        yield lambda path: Page(driver, path)
