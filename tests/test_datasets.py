import json
import shutil

import numpy as np
import pytest
from PIL import Image

from skyspot.core.errors import DatasetError
from skyspot.datasets import read_split
from skyspot.datasets.checks import check_images, check_trainable
from skyspot.datasets.records import ANY_CLASS
from skyspot.media.images import read_image, read_size
from support import edit_json, shared_data, write_coco, write_image

LABELS = "0 0.25 0.5 0.25 0.5\n1 0.75 0.25 0.125 0.25\n"
XYXY = [[12, 16, 36, 48], [66, 8, 78, 24]]
YAML = "train: images/train\nval: images/val\nnames: [person, car]\n"


def write_yolo(root, images="images/{}", labels="labels/{}", files=None, val="val"):
    for split in ("train", val):
        write_image(root / images.format(split) / f"{split} é.rf.1.PNG")
        (root / labels.format(split)).mkdir(parents=True, exist_ok=True)
        (root / labels.format(split) / f"{split} é.rf.1.txt").write_text(LABELS)
    for name, text in (files or {"data.yaml": YAML}).items():
        (root / name).write_text(text, encoding="utf-8")
    return root


def val_labels(root):
    return root / "labels/val/val é.rf.1.txt"


def test_classes_come_from_a_coco_file_and_empty_images_are_kept(coco_root):
    split = read_split(coco_root, "train")
    assert split.class_names == ("person", "car")
    assert [len(record.labels) for record in split.records] == [0] + [2] * 11
    assert "12 images, 22 objects, 0 ignored regions, 1 images labelled as empty" in split.summary()
    check_images(split)


def test_hit_uav_dialect(tmp_path):
    write_image(tmp_path / "normal_json/val/a.jpg")
    content = {
        "images": [{"filename": "a.jpg", "height": 64, "width": 96, "id": 7}],
        "categories": [{"id": 0, "name": "Person"}, {"id": 4, "name": "DontCare"}],
        "annotation": [{"image_id": 7, "bbox": [1, 2, 3, 4], "category_id": c} for c in (0, 4)],
    }
    for folder in ("normal_json", "rotate_json"):
        (tmp_path / folder / "annotations").mkdir(parents=True)
        (tmp_path / folder / "annotations/val.json").write_text(json.dumps(content))
    for path in ("", "normal_json", "normal_json/annotations", "normal_json/annotations/val.json"):
        split = read_split(tmp_path / path)
        (record,) = split.records
        assert split.class_names == ("Person",)
        assert record.path == tmp_path / "normal_json/val/a.jpg"
        assert record.xyxy.tolist() == [[1, 2, 4, 6]] * 2
        assert (record.labels.tolist(), record.ignored.tolist()) == ([0, ANY_CLASS], [False, True])


def test_roboflows_parent_category_is_no_class(tmp_path):
    write_image(tmp_path / "valid/a.jpg")
    categories = [
        {"id": 0, "name": "cars", "supercategory": "none"},
        {"id": 1, "name": "cars", "supercategory": "cars"},
        {"id": 2, "name": "vans", "supercategory": "cars"},
    ]
    content = {"images": [{"id": 0, "file_name": "a.jpg"}], "annotations": []}
    text = json.dumps(content | {"categories": categories})
    (tmp_path / "valid/_annotations.coco.json").write_text(text, encoding="utf-8-sig")
    split = read_split(tmp_path)
    assert (split.class_names, split.categories) == (("cars", "vans"), {1: 0, 2: 1})
    assert split.records[0].size_hw == (64, 96)


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"labels": "Labels/{}", "files": {"classes.txt": "\ufeffperson\r\n\r\ncar\r\n"}},
        {"files": {"set.YML": "path: /gone\nval: C:\\a\\images\\val\nnames: {0: person, 1: car}"}},
        {
            "images": "{}/images",
            "labels": "{}/labels",
            "val": "valid",
            "files": {"data.yaml": "val: ../valid/images\nnames: [person, car]"},
        },
        {
            "images": "obj",
            "labels": "obj",
            "files": {"obj.names": "person\ncar", "val.txt": "data/obj/val é.rf.1.PNG\r\n\r\n"},
        },
    ],
    ids=["yaml", "folders", "foreign paths", "roboflow", "darknet"],
)
def test_yolo_layouts(tmp_path, layout):
    split = read_split(write_yolo(tmp_path, **layout))
    (record,) = split.records
    assert split.class_names == ("person", "car")
    assert record.path.name.startswith("val")
    assert (record.xyxy.tolist(), record.labels.tolist()) == (XYXY, [0, 1])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + LABELS.replace("\n", "\r\n\r\n"),
        LABELS.replace(" ", "\t").rstrip(),
        LABELS.replace(" ", ",") + ",,,,\n",
        LABELS.replace(" ", ", "),
        LABELS.replace(" ", ";").replace(".", ","),
        LABELS.replace(".", ","),
        LABELS.replace("0 0.25", "0.0 2.5e-1"),
        "0 0.125 0.25 0.375 0.25 0.25 0.75\n" + LABELS.splitlines()[1],
    ],
)
def test_label_files_as_users_save_them(tmp_path, text):
    val_labels(write_yolo(tmp_path)).write_bytes(text.encode())
    assert read_split(tmp_path).records[0].xyxy.tolist() == XYXY


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 0.5 0.5 0.1", "4 fields"),
        ("0 0.5 0.5 0.1 0.1 0.9", "6 fields"),
        ("car 0.5 0.5 0.1 0.1", "car"),
        ("0 40 30 10 10", "outside 0..1"),
        ("0 nan 0.5 0.1 0.1", "outside 0..1"),
        ("0 0.5 0.5 -0.1 0.1", "negative"),
        ("2 0.5 0.5 0.1 0.1", "class 2 is outside 0..1.*data.yaml"),
    ],
)
def test_a_bad_label_names_its_file_and_line(tmp_path, line, cause):
    val_labels(write_yolo(tmp_path)).write_text(f"{LABELS}\n{line}")
    with pytest.raises(DatasetError, match=f"1.txt:4: .*{cause}"):
        read_split(tmp_path)


def test_damaged_files_give_a_result_or_our_own_error(tmp_path):
    rng, outcomes = np.random.default_rng(0), set()
    yolo, coco = write_yolo(tmp_path / "yolo"), write_coco(tmp_path / "coco", counts=[("val", 2)])
    files = val_labels(yolo), yolo / "data.yaml", coco / "annotations/instances_val.json"
    for root, file in zip((yolo, yolo, coco), files, strict=True):
        clean = file.read_bytes()
        for _ in range(150):
            damaged = bytearray(clean)
            damaged[rng.integers(len(clean))] = rng.choice(list(b'09-e.,;:"[]{} \n\0\xff'))
            file.write_bytes(damaged)
            try:
                outcomes.add(all(np.isfinite(r.xyxy).all() for r in read_split(root).records))
            except DatasetError:
                outcomes.add("refused")
        file.write_bytes(clean)
    assert outcomes == {True, "refused"}


def test_an_empty_label_file_and_a_missing_one_are_told_apart(tmp_path):
    write_yolo(tmp_path)
    for name in ("empty", "missing", "._empty"):
        write_image(tmp_path / f"images/val/{name}.png")
    (tmp_path / "labels/val/empty.txt").touch()
    summary = read_split(tmp_path).summary()
    assert summary.startswith("val: 3 images, 2 objects")
    assert "1 images labelled as empty, 1 with no label file" in summary
    shutil.rmtree(tmp_path / "labels/val")
    with pytest.raises(DatasetError, match="has a label file"):
        read_split(tmp_path)


def test_classes_are_matched_by_name(coco_root):
    split = read_split(coco_root)
    assert split.with_classes(["Car", "Person"], "x").records[1].labels.tolist() == [1, 0]
    with pytest.raises(DatasetError, match=r"(?s)\['person', 'car'\].*\['persn', 'car'\]"):
        split.with_classes(["persn", "car"], "the model")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.update(images=[], annotations=[]), "has no images"),
        (lambda c: c.pop("categories"), "'categories' is missing"),
        (lambda c: c["annotations"][2].update(bbox=[1, 2, 3]), "annotation 3: bbox"),
        (lambda c: c["annotations"][0].update(category_id=9), "annotation 1: category_id 9"),
        (lambda c: c["annotations"][0].update(image_id=99), "annotation 1: image_id 99"),
        (lambda c: c["categories"][0].update(name=None), "has no name"),
        (lambda c: c["images"][0].update(id=2), "share an id"),
    ],
)
def test_a_bad_coco_file_is_explained(tmp_path, change, message):
    edit_json(write_coco(tmp_path) / "annotations/instances_val.json", change)
    with pytest.raises(DatasetError, match=f"instances_val.json: .*{message}"):
        read_split(tmp_path)


def test_ids_may_be_written_as_text_or_with_a_point(tmp_path):
    def retype(content):
        for box in content["annotations"]:
            box.update(image_id=float(box["image_id"]), category_id=str(box["category_id"]))

    edit_json(write_coco(tmp_path) / "annotations/instances_val.json", retype)
    assert [record.labels.tolist() for record in read_split(tmp_path).records] == [[]] + [
        [0, 1]
    ] * 4


def test_every_broken_image_is_named(tmp_path):
    write_coco(tmp_path)
    (tmp_path / "val/val0.png").unlink()
    (tmp_path / "val/val1.png").write_text("not an image")
    Image.effect_noise((96, 64), 50).save(tmp_path / "val/val2.png", "JPEG")
    (tmp_path / "val/val2.png").write_bytes((tmp_path / "val/val2.png").read_bytes()[:-900])
    write_image(tmp_path / "val/val3.png", (32, 48))
    with pytest.raises(DatasetError) as caught:
        check_images(read_split(tmp_path))
    causes = ("no such image", "not a readable", "truncated", "48x32")
    for number, (line, cause) in enumerate(
        zip(str(caught.value).splitlines(), causes, strict=True)
    ):
        assert f"val{number}.png" in line and cause in line


def test_validation_images_cannot_be_trained_on(tmp_path):
    write_yolo(tmp_path, files={"data.yaml": YAML.replace("images/train", "images")})
    with pytest.raises(DatasetError, match="in both the train and the val split"):
        check_trainable(read_split(tmp_path, "train"), read_split(tmp_path))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_sizes_agree_with_upright_pixels(tmp_path, orientation, suffix):
    path, exif = tmp_path / f"a.{suffix}", Image.Exif()
    exif[0x0112] = orientation
    Image.new("RGB", (30, 20)).save(path, exif=exif)
    upright = (30, 20) if orientation > 4 else (20, 30)
    assert read_image(path).shape[:2] == read_size(path) == read_size(path, True) == upright


def test_a_16_bit_frame_keeps_its_contrast(tmp_path):
    counts = np.linspace(51000, 52400, 64 * 64).reshape(64, 64).astype(np.uint16)
    Image.fromarray(counts).save(tmp_path / "a.png")
    assert len(np.unique(read_image(tmp_path / "a.png"))) == 256


@pytest.mark.parametrize(
    ("name", "classes", "images", "objects"),
    [
        ("hit-uav", 4, 290, 2453),
        ("aerial-cars", 5, 24, 810),
        ("samples/roboflow-yolo", 1, 3, 100),
        ("samples/roboflow-coco", 13, 2, 13),
        ("samples/hit-uav-kaggle-yolo", 4, 3, 28),
    ],
)
def test_real_datasets(name, classes, images, objects):
    split = read_split(shared_data(name))
    check_images(split)
    assert (len(split.class_names), len(split.records), split.object_count()) == (
        classes,
        images,
        objects,
    )
