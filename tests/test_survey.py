"""What `skyspot detect` leaves in its folder, and that nothing is lost on the way."""

import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from cards import metres_from_home, search, write_photo, write_video
from skyspot.core.errors import ConfigError
from skyspot.datasets import read_split
from skyspot.runtime.predictor import Predictor
from skyspot.survey.pose import Supplied
from support import BlobBackend, blobs_image, rows_of

NAME = "=<img src=x>&\x01人</script>"
PLACES = [[-10, 30], [20, 10], [20, 16]]  # metres north and east


def write_card(photos=3):
    """A flight northwards over PLACES, in steps of 5 m."""
    for number in range(photos):
        corners = np.array(
            [[80 + 2 * east, 60 - 2 * (north - 5 * number)] for north, east in PLACES]
        )
        pixels = blobs_image((120, 160), np.hstack([corners - 4, corners + 4]))
        write_photo(f"card/<b> #{number}.jpg", pixels, at=(5 * number, 0))


def named_model():
    return Predictor(BlobBackend(class_names=(NAME,)))


def tables(folder):
    return {
        p.name: p.read_bytes() for p in Path(folder).glob("*.*") if p.suffix in (".csv", ".kml")
    }


def test_three_photos_of_three_objects_in_every_file():
    write_card()
    before = {path: path.read_bytes() for path in Path("card").iterdir()}
    assert search("card", named_model(), out="card").counts == {NAME: 3}
    assert all(path.read_bytes() == content for path, content in before.items())
    assert rows_of("card/counts.csv") == [
        {"class": f"'{NAME}", "count": "3", "sightings": "9", "without_position": "0"}
    ]
    objects, rows = rows_of("card/objects.csv"), rows_of("card/detections.csv")
    assert (
        sorted(metres_from_home(o["latitude"], o["longitude"]).round().tolist() for o in objects)
        == PLACES
    )
    assert sorted(row["object"] for row in rows) == [*"111222333"]
    assert all(3 < float(row["radius_m"]) < 10 for row in rows)
    features = json.loads(Path("card/objects.geojson").read_text())["features"]
    assert [f["geometry"]["coordinates"][1] for f in features] == [
        float(o["latitude"]) for o in objects
    ]
    for mark in ElementTree.parse("card/objects.kml").iterfind(".//{*}Placemark"):
        assert "<" not in mark.findtext("{*}name") + mark.findtext("{*}description")
    labels = read_split("card/labels.coco.json")
    assert [(r.path.is_file(), len(r.labels)) for r in labels.records] == [(True, 3)] * 3


@pytest.mark.skipif(not shutil.which("ogrinfo"), reason="needs GDAL's ogrinfo")
@pytest.mark.parametrize("name", ["objects.geojson", "objects.kml"])
def test_gdal_opens_the_maps(name):
    write_card()
    search("card", named_model())
    read = subprocess.run(["ogrinfo", "-al", f"out/{name}"], capture_output=True, text=True)
    assert not read.stderr and "Feature Count: 3" in read.stdout and "WGS 84" in read.stdout
    assert read.stdout.count("POINT (8.000") == 3


class Graded(BlobBackend):
    def __call__(self, pixels):
        xyxy, _ = super().__call__(pixels)
        return xyxy, np.interp(xyxy[:, :1], [96, 108, 136], [0.9, 0.6, 0.3]).astype(np.float32)


def test_the_review_page_in_a_browser(browser):
    write_card()
    Path("card/<i>.jpg").touch()
    assert search("card", Predictor(Graded(class_names=(NAME,)))).counts == {NAME: 2}
    page = browser("out/review.html")
    assert page.texts(".name") == [NAME] and "<i>.jpg" in page.texts("details p")[0]
    drawn = set()
    for value, count in ((0.5, 2), (0.25, 3), (0.8, 1)):
        page.script(f"threshold.value = {value}, threshold.dispatchEvent(new Event('input'))")
        assert (
            page.texts(".count") == [str(count)]
            and len(page.texts("figure:not([hidden])")) == count
        )
        drawn.add(page.script("plan.toDataURL()"))
    assert len(drawn) == 3
    page.script(
        "plan.onclick((([offsetX, offsetY]) => ({offsetX, offsetY}))(onScreen(data.points[0])))"
    )
    assert page.script("location.hash") == "#object1"
    assert page.script("[...document.images].every(image => image.naturalWidth == 96)")
    assert Path(
        "out", page.script("decodeURIComponent(document.links[0].getAttribute('href'))")
    ).is_file()
    assert page.requests() == []


@pytest.mark.parametrize("stop_at", [2, 4.5])
def test_an_interrupted_search_resumes_to_the_same_results(stop_at):
    def interrupt(done):
        if done >= stop_at:
            raise KeyboardInterrupt

    write_card(4)
    write_video("card/x.mp4", [blobs_image((64, 64), [[4, 4, 12, 12]])] * 10)
    search("card", out="whole")
    assert search("card", report=interrupt).interrupted
    assert len(rows_of("out/detections.csv")) == 3 * int(stop_at)
    with pytest.raises(ConfigError, match=r"other settings \(black_hot\)"):
        search("card", black_hot=True)
    backend = BlobBackend()
    search("card", Predictor(backend))
    assert len(backend.shapes) == 4 - int(stop_at) + 10 and tables("out") == tables("whole")
    with pytest.raises(ConfigError, match="earlier results"):
        search("card")


def test_results_are_there_while_the_search_goes_on(monkeypatch):
    monkeypatch.setattr("skyspot.survey.detect._REFRESH_S", 0)
    write_card()
    seen = []
    search("card", report=lambda done: done == 2 and seen.extend(rows_of("out/detections.csv")))
    assert len(seen) == 3


@pytest.mark.parametrize(
    ("metres_per_px", "width"), [(0.45, 160), (0.25, 320), (2, 64), (None, 160)]
)
def test_the_pose_brings_objects_to_the_size_that_the_model_knows(metres_per_px, width):
    write_card(1)
    backend = BlobBackend(metres_per_px=metres_per_px)
    found = search("card", Predictor(backend))
    assert backend.shapes[0][1] == width and "too few to find" in found.remarks[0]
    assert float(rows_of("out/images.csv")[0]["metres_per_px"]) == 0.5
    # The ground's height is only assumed, so native pixels are searched too, with no doubles.
    assert backend.shapes[-1][1] == 160 and (metres_per_px == 2 or found.counts == {"blob": 3})
    backend.shapes.clear()
    search("card", Predictor(backend), out="known", supplied=Supplied(ground=0))
    assert [shape[1] for shape in backend.shapes] == [width]
