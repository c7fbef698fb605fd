import math
from pathlib import Path

import numpy as np
import pymap3d
import pytest
from scipy.spatial.transform import Rotation

import skyspot
from cards import (
    FOCAL_35_MM,
    HOME,
    METRES_A_DEGREE,
    UNDO_ORIENTATION,
    metres_from_home,
    srt_of,
    write_photo,
)
from skyspot.media.camera import Camera
from skyspot.media.srt import Telemetry
from skyspot.runtime.predictor import Predictor
from skyspot.survey.merging import merge
from skyspot.survey.pose import Pose
from skyspot.survey.store import SIGHTING
from skyspot.survey.videos import camera_at
from support import BlobBackend, blobs_image, shared_data

GREY = blobs_image((120, 160), [[96, 16, 104, 24]])  # 20 px right of the middle, and 40 above


@pytest.mark.parametrize("seed", range(25))
def test_a_point_on_the_ground_is_found_again_from_its_pixel(seed):
    rng = np.random.default_rng(seed)
    angles = rng.uniform([-180, -90, -180], [180, -35, 180])
    place, height = rng.uniform([-80, -180], [80, 180]), rng.uniform(20, 300)
    turn = Rotation.from_euler("ZYX", angles, degrees=True)
    middle = turn.apply([1, 0, 0])
    ground = middle * height / middle[2] + [*rng.uniform(-0.2, 0.2, 2) * height, 0]
    forward, right, down = turn.inv().apply(ground)
    pose = Pose(Camera(*place, height, *angles, FOCAL_35_MM), (120, 160))
    found = pose.locate(80 + 200 * right / forward, 60 + 200 * down / forward)
    assert pymap3d.geodetic2ned(*found, 0, *place, 0)[:2] == pytest.approx(ground[:2], abs=0.01)


@pytest.mark.parametrize("orientation", [1, *UNDO_ORIENTATION])
def test_every_orientation_gives_the_same_place(orientation):
    path = write_photo("x.jpg", GREY, orientation=orientation, GimbalYawDegree="+90.0")
    (box,) = Predictor(BlobBackend()).predict(path).xyxy
    place = skyspot.read_pose(path).locate(*(box[:2] + box[2:]) / 2)
    assert metres_from_home(*place) == pytest.approx([-10, 20], abs=0.05)


def test_the_ground_is_the_users_or_else_the_rangefinders_or_else_take_offs():
    def seen(status, **supplied):
        path = write_photo(
            "x.jpg", GREY, GimbalPitchDegree=-30, LRFStatus=status, LRFTargetDistance=80
        )
        latitude, longitude, radius = skyspot.read_pose(path, **supplied).places(
            np.array([[80, 60]])
        )
        return metres_from_home(*latitude, *longitude)[0] / 3**0.5, radius[0]

    heights, radii = zip(seen("Normal", ground=60), seen("Normal"), seen("TooFar"), strict=True)
    assert heights == pytest.approx([40, 40, 100], abs=0.05)
    assert 3 < radii[1] < radii[0] < radii[2]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"at": None}, "no GPS fix"),
        ({"GimbalPitchDegree": "+19.9"}, "horizon"),
        ({"GimbalPitchDegree": -4}, "horizon"),
        ({"GimbalPitchDegree": None, "GimbalYawDegree": "n/a"}, r"--pitch.*--yaw"),
        ({"RelativeAltitude": -2.4}, "--ground"),
        ({"CreatorTool": "Microsoft Windows Photo Viewer 6.1"}, "turned"),
    ],
)
def test_no_position_comes_with_its_reason(changes, reason):
    with pytest.raises(skyspot.PositionError, match=reason):
        skyspot.read_pose(write_photo("x.jpg", GREY, **changes)).locate(80, 60)


def test_supplied_angles_fill_gaps_and_replace_nothing():
    pose = skyspot.read_pose(write_photo("x.jpg", GREY, GimbalYawDegree=None), pitch=-45, yaw=180)
    assert metres_from_home(*pose.locate(100, 20)) == pytest.approx([-20, -10], abs=0.05)


def telemetry(text):
    Path("x.srt").write_bytes(text.encode())
    return Telemetry(Path("x.srt"))


@pytest.mark.parametrize(
    ("cue", "height", "further"),
    [
        ("HOME(1.0,2.0) 2017.8.5 14:11:51\nGPS(8.0,47.0,16) Hb:1.9 Hs:3", 1.9, {}),
        ("GPS(47.0,8.0,0.0M) BAROMETER:0.3M", 0.3, {}),
        (
            "GPS (8.0, 47.0, 17), D 2.1m, H 85.8m, H.S 7.0m/s, F.PRY (1°, 2°, 3°), "
            "G.PRY (-24.4°, 0.0°, 110.4°)",
            85.8,
            {"pitch": -24.4, "yaw": 110.4},
        ),
        (
            "[focal_len : 240] [latitude : 47.0] [longtitude : 8.0] [altitude: 213.9]",
            None,
            {"focal_35_mm": 24},
        ),
        (
            "<font>[focal_len: 40.00] [latitude: 47.0] [longitude: 8.0] [rel_alt: -2.4 abs_alt: 9] "
            "[gb_yaw: -162.8 gb_pitch: -60.0]</font>",
            -2.4,
            {"focal_35_mm": 40, "yaw": -162.8},
        ),
    ],
)
def test_each_dialect_of_telemetry(cue, height, further):
    for text in (srt_of(cue), "\ufeff" + srt_of(cue).upper().replace("\n", "\r\n\r\n")):
        camera = vars(telemetry(text).at(0.5))
        expected = {"latitude": 47, "longitude": 8, "height_m": height, **further}
        assert {key: camera[key] for key in expected} == pytest.approx(expected)


def test_telemetry_is_blended_by_time_and_never_stretched():
    cues = [
        f"[latitude: {n}] [longitude: 8.00000] [gb_yaw: {yaw}]"
        for n, yaw in ((1.5, 170), (2.5, -170))
    ]
    read = telemetry(srt_of(*cues, "[latitude: 3.5] [longitude: 8.12345]").rstrip("345]\n"))
    assert (read.at(0.25).latitude, read.at(0.75).yaw) == (1.75, -175)
    assert read.at(2).latitude is None and read.at(60) == Camera()
    assert telemetry(srt_of("[latitude: 0.000000] [longitude: 0.000000]")).at(0).latitude is None


def test_the_course_stands_in_for_the_yaw_only_if_asked_and_moving():
    read = telemetry(
        srt_of(*(f"[latitude: 47.000000] [longitude: {8 + min(n, 4) / 1e4:.6f}]" for n in range(9)))
    )
    assert camera_at(read, 2, True).yaw == pytest.approx(90, abs=0.1)
    assert camera_at(read, 2, False).yaw is None and camera_at(read, 7, True).yaw is None


def sightings_of(*views, radius=4.0):
    """Each view is its objects' metres north and east."""
    rows = np.zeros(sum(map(len, views)), SIGHTING)
    rows["latitude"], rows["longitude"] = (HOME + np.vstack(views) / METRES_A_DEGREE).T
    rows["file"] = np.repeat(range(len(views)), [*map(len, views)])
    rows["score"], rows["radius_m"] = 0.9, radius
    return rows


@pytest.mark.parametrize("seed", range(10))
def test_overlapping_photos_count_each_object_once(seed):
    rng = np.random.default_rng(seed)
    truth = rng.uniform(0, [200, 30], (80, 2))
    seen = [
        np.flatnonzero((abs(truth[:, 0] - y) < 25) & (rng.random(80) < 0.9))
        for y in range(0, 201, 10)
    ]
    views = [
        truth[rows] + rng.normal(0, 0.8, 2) + rng.normal(0, 0.15, (len(rows), 2)) for rows in seen
    ]
    rows = sightings_of(*views)
    first = merge(rows, 0.5)
    assert abs(len(set(first)) - len(set(np.concatenate(seen)))) <= 2
    assert len({*zip(first, rows["file"], strict=True)}) == len(rows)


def test_what_never_merges():
    assert merge(sightings_of([[0, 0], [0, 0.5]], [[1, 0], [1, 0.5]]), 0.5).tolist() == [0, 1, 0, 1]
    for field, value in (("label", 1), ("moving", True), ("latitude", math.nan), ("file", 0)):
        rows = sightings_of([[0, 0]], [[1, 0]])
        rows[field][1] = value
        assert merge(rows, 0.5).tolist() == [0, 1]
    rows["first"][1] = rows["last"][1] = 900  # the video comes back to it
    assert merge(rows, 0.5).tolist() == [0, 0]


def test_the_real_rangefinder_target():
    pose = skyspot.read_pose(shared_data("samples/dji-rjpeg/H20N/DJI_0006_R.JPG"))
    assert (
        math.hypot(*pymap3d.geodetic2enu(*pose.locate(320, 256), 0, 22.5960255, 114.0066452, 0)) < 2
    )


def test_features_of_two_real_photos_land_together():
    import cv2

    paths = sorted(shared_data("samples/dji-visible").glob("*.JPG"))
    small = (
        cv2.resize(skyspot.read_image(p, grey=True), None, None, 0.25, 0.25, cv2.INTER_AREA)
        for p in paths
    )
    (keys_a, a), (keys_b, b) = (cv2.SIFT_create(4000).detectAndCompute(x, None) for x in small)
    matches = [
        m for m, other in cv2.BFMatcher().knnMatch(a, b, 2) if m.distance < 0.7 * other.distance
    ]
    points = 4 * np.array([(keys_a[m.queryIdx].pt, keys_b[m.trainIdx].pt) for m in matches])
    points = points[
        cv2.findFundamentalMat(points[:, 0], points[:, 1], cv2.FM_RANSAC, 4)[1][:, 0] > 0
    ]
    first, second = (skyspot.read_pose(p).places(points[:, n]) for n, p in enumerate(paths))
    assert len(points) > 50
    assert np.hypot(*pymap3d.geodetic2enu(*first[:2], 0, *second[:2], 0)[:2]).max() < 3


def test_every_real_dialect_is_read():
    read = {
        p.stem: Telemetry(p).at(0) for p in shared_data("samples/dji-srt").glob("*.[sS][rR][tT]")
    }
    assert {name for name in read if read[name].latitude is None} == {
        "mavic_air",
        "neo2_clip_nogps",
    }
    latitudes = [round(read[name].latitude) for name in ("mavic_pro", "matrice_300", "p4_rtk")]
    assert latitudes == [-20, 37, -34] and read["p4_rtk"].pitch == pytest.approx(-24.4)
