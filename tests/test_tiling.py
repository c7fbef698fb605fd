import numpy as np
import pytest

from skyspot.runtime.predictor import Predictor
from skyspot.runtime.tiling import OVERLAP_PX, plan_tiles
from support import BlobBackend, blobs_image, sorted_boxes


def predictor(most_pixels):
    backend = BlobBackend()
    return Predictor(backend, memory_mb=most_pixels * backend.spec.bytes_per_pixel / 2**20), backend


@pytest.mark.parametrize("seed", range(200))
def test_tiles_have_one_shape_fit_the_limit_and_their_cores_cover_the_frame_once(seed):
    rng = np.random.default_rng(seed)
    size_hw = tuple(np.exp(rng.uniform(0, 9.5, 2)).astype(int).tolist())
    most, side = int(rng.uniform(600, 4000) ** 2), rng.choice([None, 1024])
    tiles = plan_tiles(size_hw, most, side)
    windows, cores = (np.array(column) for column in zip(*tiles, strict=True))
    (shape,) = np.unique(windows[:, 2:] - windows[:, :2], axis=0)
    assert shape.prod() <= most and shape.max() <= (side or np.inf)
    assert (windows % 32 == 0).all() and windows.min() == 0
    assert (windows[:, 2:].max(axis=0) - size_hw[::-1] < 32).all()
    for point in rng.random((20, 2)) * size_hw[::-1]:
        (window,) = windows[((cores[:, :2] <= point) & (point < cores[:, 2:])).all(axis=1)]
        around = np.clip([point - OVERLAP_PX / 2, point + OVERLAP_PX / 2], 0, size_hw[::-1])
        assert (window[:2] <= around[0]).all() and (around[1] <= window[2:]).all()


@pytest.mark.parametrize("size_hw", [(3000, 4000), (100, 9000), (9000, 100), (1, 1)])
def test_a_frame_that_fits_runs_in_one_pass(size_hw):
    assert len(plan_tiles(size_hw, 13_000_000, None)) == 1


@pytest.mark.parametrize("side", [512, 640, 800, 1100])
def test_packed_objects_keep_one_box_each_wherever_the_seams_fall(side):
    corners = np.mgrid[3:1500:23, 5:1200:31].reshape(2, -1).T
    boxes = np.hstack([corners, corners + np.array([21, 29])])
    model, backend = predictor(side**2)
    found = model.predict(blobs_image((1250, 1530), boxes))
    assert len(backend.shapes) > 1 and len(set(backend.shapes)) == 1
    assert sorted_boxes(found.xyxy) == sorted_boxes(boxes)


@pytest.mark.parametrize("seed", range(30))
def test_an_object_larger_than_the_overlap_is_joined(seed):
    rng = np.random.default_rng(seed)
    corner = rng.integers(0, 700, 2)
    box = [*corner, *corner + rng.integers(20, 600, 2)]
    found = predictor(640**2)[0].predict(blobs_image((1300, 1300), [box]))
    assert found.xyxy.tolist() == [box]
