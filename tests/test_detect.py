import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

import skyspot
from skyspot.core.detections import Detections
from skyspot.core.errors import ConfigError, DatasetError, ModelError
from skyspot.media.drawing import draw_detections, result_names
from skyspot.runtime.predictor import Predictor
from support import BlobBackend, blobs_image, random_boxes, rows_of, run, sorted_boxes, write_image

BOX = [10, 20, 30, 28]
GREY = blobs_image((50, 70), [BOX])
RGB = np.dstack([GREY] * 3)
FORMS = {
    "HxW": GREY,
    "HxWx1": GREY[..., None],
    "RGB": RGB,
    "RGBA": np.dstack([RGB, np.full_like(GREY, 255)]),
    "view": np.asfortranarray(RGB)[..., ::-1],
    "uint16": GREY.astype(np.uint16) + 7000,
    "float": GREY / 255 * 9 - 4,
    **{mode: Image.fromarray(GREY).convert(mode) for mode in ("L", "LA", "P", "RGBA", "CMYK", "F")},
}


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_an_image_gives_the_same_box(form, channels):
    assert Predictor(BlobBackend(channels=channels)).predict(FORMS[form]).xyxy.tolist() == [BOX]


@pytest.mark.parametrize(
    "image", [None, b"x", GREY[:0], RGB.transpose(2, 0, 1), RGB / 255, GREY[0], "absent.jpg"]
)
def test_what_is_no_image_is_explained(image):
    with pytest.raises(DatasetError, match=r"give|no such"):
        Predictor(BlobBackend()).predict(image)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_are_in_the_upright_image(orientation):
    undo = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}  # Pillow's numbers for the transposes
    image, exif = Image.fromarray(GREY), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    (image.transpose(undo[orientation]) if orientation > 1 else image).save("x.png", exif=exif)
    model = Predictor(BlobBackend())
    for source in ("x.png", Image.open("x.png")):
        assert model.predict(source).xyxy.tolist() == [BOX]


@pytest.mark.parametrize("scaling", [2.0, 0.5, (140, 140)])
def test_boxes_are_in_the_files_pixels_whatever_the_input_scale(scaling):
    assert Predictor(BlobBackend(scaling=scaling)).predict(GREY).xyxy.tolist() == [BOX]


def test_a_batch_keeps_its_order_and_conf_is_inclusive():
    model = Predictor(BlobBackend(score_threshold=0.8))
    images = [blobs_image((40, 40), [[0, 0, n, n]]) for n in range(1, 30)]
    for batch in (images, np.stack(images)[..., None]):
        assert [found.xyxy[0, 2] for found in model.predict(batch, 0.75)] == list(range(1, 30))
    assert len(model.predict(GREY)) == 0 and model.predict([]) == []
    with pytest.raises(ConfigError, match="0 to 1"):
        model.predict(GREY, 50)


def test_counts_are_not_cut_at_the_scorers_cap():
    corners = np.mgrid[0:640:16, 0:512:16].reshape(2, -1).T
    image = blobs_image((512, 640), np.hstack([corners, corners + 12]))
    model = Predictor(BlobBackend())
    assert (len(model.predict(image)), len(model.for_scoring(image))) == (1280, 500)


def test_a_card_with_awkward_names_and_a_broken_file(capsys):
    names = ["a/x.JPG", "b/x.JPG", "b/x.png", "서울 é/热 1.tiff"]
    for name in [*names, ".Trashes/old.jpg", "a/._x.JPG"]:
        write_image(Path("=card", name))
    Path("=card/a/cut.jpg").write_bytes(Path("=card/a/x.JPG").read_bytes()[:300])
    Path("=card/b/loop").symlink_to("..")
    command = ("detect", "=card", "=card/b/x.png", "--out", "=card/out", "--conf", "0")
    for flags in ((), ("--overwrite",)):
        assert run(*command, *flags) == 1
        assert "cut.jpg: not a readable image" in capsys.readouterr().err
        images = rows_of("=card/out/images.csv")
        assert [row["source"] for row in images] == [f"./=card/{n}" for n in ["a/cut.jpg", *names]]
        assert all(Image.open(Path("=card/out", row["picture"])) for row in images[1:])
    found = rows_of("=card/out/detections.csv")
    assert list(found[0])[:8] == ["source", "frame", "class", "score", "x1", "y1", "x2", "y2"]
    assert len(found) == sum(int(row["objects"]) for row in images[1:])
    assert run(*command) == 1
    assert "earlier results" in capsys.readouterr().err


def test_a_failed_write_is_an_error_and_leaves_no_half_table(capsys):
    write_image(Path("x.png"))
    write_image(Path("out/pictures.png"))
    Path("out/pictures.png").rename("out/pictures")
    assert run("detect", "x.png", "--out", "out") == 1
    assert "pictures" in capsys.readouterr().err
    assert {path.name for path in Path("out").iterdir()} == {"pictures", "survey.sqlite"}
    Path("out/pictures").unlink()
    assert run("detect", "x.png", "--out", "out") == 0


def test_pictures_get_names_that_differ_on_any_file_system():
    names = result_names([Path("d/a/X.jpg"), Path("d/A/x.jpg"), Path("d/../d/b.jpg")])
    assert names == ["a/X.jpg", "A/x.jpg-2", "b.jpg"]


@pytest.mark.parametrize("seed", range(10))
def test_no_label_covers_an_object(seed):
    xyxy = random_boxes(np.random.default_rng(seed), 120, extent=490, sizes=(3, 12))
    found = Detections(xyxy, np.full(120, 0.5), np.zeros(120, int), ("person",))
    picture = np.asarray(draw_detections(np.full((512, 512), 90, np.uint8), found))[:512]
    assert (picture == 0).all(axis=2).sum() > 10_000  # labels are black behind their letters
    for left, top, right, bottom in xyxy.round().astype(int):
        inside = picture[top:bottom, left:right].reshape(-1, 3).tolist()
        assert {*map(tuple, inside)} <= {(90, 90, 90), (255, 212, 0)}


@pytest.mark.parametrize("name", ["x.onnx", "x.xml", "x.safetensors", "x.pt"])
def test_a_file_that_is_no_model_is_explained(name):
    with pytest.raises(ModelError, match="no such file"):
        skyspot.load(name)
    Path(name).write_bytes(b"not a model")
    with pytest.raises(ModelError, match=name):
        skyspot.load(name)


def test_detecting_imports_no_torch_and_nothing_that_reports_usage():
    write_image(Path("x.png"))
    program = """
import os, sys, skyspot, skyspot.cli
skyspot.load().predict("x.png")
assert skyspot.cli.main(["detect", "x.png", "--out", "out"]) == 0
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
print({"torch", "cv2", "openvino", "openvino_telemetry"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.endswith("{'openvino'}\n"), done.stderr


def test_a_large_image_is_read_in_strips_to_the_same_pixels(monkeypatch):
    Image.fromarray(RGB).convert("P").save("palette.png")
    monkeypatch.setattr("skyspot.media.images.STRIP_PIXELS", 500)
    monkeypatch.setattr("skyspot.media.levels.STRIP_PIXELS", 500)
    assert (skyspot.read_image("palette.png") == RGB).all()
    assert sorted_boxes(Predictor(BlobBackend()).predict(FORMS["F"]).xyxy) == [BOX]
    monkeypatch.setattr("skyspot.media.images.MAX_PIXELS", 1000)
    with pytest.raises(DatasetError, match="over 1,000 pixels"):
        skyspot.read_image("palette.png")
