import collections
import gc
import itertools
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import skyspot
from cards import HOME, METRES_A_DEGREE, metres_from_home, remux, search, srt_of, write_video
from skyspot.core.detections import Detections
from skyspot.media.video import open_video
from skyspot.runtime.predictor import Predictor
from skyspot.survey.motion import View, motion_between
from skyspot.survey.pose import Supplied
from skyspot.survey.tracker import Tracker
from support import BlobBackend, blobs_image, rows_of, run

STILL = blobs_image((120, 160), [[96, 16, 104, 24]])


def ground(size_hw, seed=0):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=size_hw), 2)
    return (60 + 15 * noise / noise.std()).clip(0, 110).astype(np.uint8)


def test_times_are_the_frames_own_and_levels_are_kept():
    times = [0, 1001 / 30000, 0.5, 0.51, 2]
    for path in (
        write_video("x.mp4", [STILL] * 5, times),
        remux("x.mp4", "x.mkv"),
        remux("x.mp4", "x.ts"),
    ):
        with open_video(path) as video:
            video.grey = True
            stamps, frames = zip(*video, strict=True)
            assert stamps == pytest.approx(times, abs=1e-3) and not video.shortfall()
        assert abs(frames[-1].astype(int) - STILL).mean() < 1


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_a_cut_video_is_no_success_and_keeps_what_was_read(name, options, capsys):
    write_video("whole.mp4", [np.maximum(STILL, ground((120, 160), n)) for n in range(40)])
    path = remux("whole.mp4", name, **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    found = search(path)
    (row,) = rows_of("out/images.csv")
    assert 5 < int(row["frames"]) < 30 and row["frames_expected"] == "40"
    assert found.counts == {"blob": 1} and f"{row['frames']} of 40 frames" in found.problems[0]
    assert run("detect", path, "--out", "other") == 1


def test_a_visible_video_is_never_searched_silently():
    green = np.dstack([STILL] * 3) | np.uint8([0, 90, 0])
    write_video("card/a.mp4", [green] * 3)
    write_video("card/b.mp4", [0 * green] + [green] * 31)
    search("card")
    a, b = rows_of("out/images.csv")
    assert "left out" in a["problem"] and "searched in grey" in b["note"]


def test_a_playlist_or_an_empty_file_is_no_video():
    write_video("card/real.mp4", [STILL] * 4)
    Path("card/list.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    Path("card/empty.MOV").touch()
    found = search("card")
    assert (
        found.searched == 1 and ["not a readable video" in p for p in found.problems] == [True] * 2
    )


@pytest.mark.parametrize("seed", range(8))
def test_a_shift_and_turn_are_measured_through_stripes_and_text(seed):
    rng, scene = np.random.default_rng(seed), ground((700, 800), seed)
    degrees, shift = rng.uniform(-2, 2), complex(*rng.uniform(-50, 50, 2))
    moved = Image.fromarray(scene).rotate(
        degrees, Image.BICUBIC, center=(80, 90), translate=(shift.real, shift.imag)
    )
    fixed = rng.normal(0, 10, 640) + blobs_image(
        (512, 640), [[20 + 14 * n, 20, 28 + 14 * n, 36] for n in range(12)]
    )
    views = (
        View((np.asarray(x)[90:602, 80:720] + fixed).clip(0, 255).astype("B"))
        for x in (scene, moved)
    )
    motion, points = motion_between(*views), np.array([100 + 100j, 540 + 400j])
    expected = points * np.exp(-1j * np.radians(degrees)) + shift
    assert abs(motion.turn * points + motion.shift - expected).max() < 1.5


def test_unrelated_or_blank_frames_have_no_motion():
    a, b, blank = (
        View(ground((256, 320))),
        View(ground((256, 320), 1)),
        View(np.zeros((256, 320), "B")),
    )
    assert motion_between(a, b) is None and motion_between(blank, blank) is None


@pytest.mark.parametrize("textured", [True, False])
def test_small_still_objects_under_a_jerky_camera_count_once(textured):
    rng = np.random.default_rng(0)
    corners = np.column_stack([np.arange(150, 850, 35), rng.integers(30, 210, 20)])
    scene = np.maximum(
        ground((256, 1100)) * textured, blobs_image((256, 1100), np.hstack([corners, corners + 5]))
    )
    lefts = np.cumsum(rng.integers(7, 22, 50))
    write_video(
        "x.mp4",
        [
            scene[top : top + 240, x : x + 320]
            for x, top in zip(lefts, rng.integers(16, size=50), strict=True)
        ],
    )
    assert search("x.mp4", video=True).counts == {"blob": 20}
    tracks = np.loadtxt("out/tracks/x.mp4.mot.txt", delimiter=",")
    assert tracks.shape == (len(rows_of("out/detections.csv")), 10) and tracks[0, 0] == 1
    for number in np.unique(tracks[:, 1]):
        own = tracks[tracks[:, 1] == number]
        assert np.ptp(own[:, 2] + lefts[own[:, 0].astype(int) - 1]) <= 5
    with open_video(Path("out/pictures/x.mp4.found.mp4")) as video:
        assert len([*video]) == 50


def test_crossing_objects_keep_their_numbers_through_faint_and_lost_frames():
    tracker, numbers = Tracker(0.5), []
    for n in range(40):
        corners = np.array([[10.0 + 8 * n, 50], [330 - 8 * n, 54]])
        found = Detections(
            np.hstack([corners, corners + 5]),
            np.array([0.3 if n % 2 else 0.9, 0.9]),
            np.zeros(2, int),
            ("a",),
        )
        numbers.append(tracker.update(found[:0] if 25 < n < 31 else found).tolist())
    assert {*map(tuple, numbers)} == {(1, 2), ()}


def test_a_video_is_placed_by_its_telemetry_and_the_users_angles():
    def cue(north):
        latitude = HOME[0] + north / METRES_A_DEGREE[0]
        return f"[latitude: {latitude:.7f}] [longitude: 8.0000000] [rel_alt: 100]"

    frames = [np.roll(STILL, 2 * n, axis=0) for n in range(21)]  # 1 m a frame, northwards
    write_video("card/DJI_1.MP4", frames, rate=10)
    Path("card/dji_1.srt").write_text(srt_of(*map(cue, (0, 10, 20))))
    assert "--pitch" in search("card", out="bare").remarks[0]
    angles = {"pitch": -90, "fov": 53.13}
    search("card", supplied=Supplied(**angles), follow_course=True)
    for row in rows_of("out/detections.csv"):
        assert metres_from_home(row["latitude"], row["longitude"]) == pytest.approx(
            [20, 10], abs=0.3
        )
    assert (row["frame"], row["time_s"], row["object"]) == ("20", "2.0", "1")
    place = skyspot.read_pose("card/DJI_1.MP4", 1, yaw=0, **angles).locate(80, 60)
    assert metres_from_home(*place) == pytest.approx([10, 0], abs=0.05)


def test_memory_stays_flat_as_a_video_goes_on():
    write_video("x.mp4", [blobs_image((32, 32), [[4, 4, 12, 12]])] * 700)
    backend, frames, used = BlobBackend(), itertools.count(), []
    backend.shapes = collections.deque(maxlen=1)

    def note(_):
        if next(frames) in (100, 600):
            gc.collect()
            used.append(tracemalloc.get_traced_memory()[0])

    tracemalloc.start()
    search("x.mp4", Predictor(backend), note)
    tracemalloc.stop()
    assert used[1] - used[0] < 50_000
