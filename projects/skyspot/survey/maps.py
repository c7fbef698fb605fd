"""The objects that have a position, for QGIS and Google Earth."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skyspot.core.files import write_json_lists
from skyspot.media.drawing import colour_of
from skyspot.pages.html import write_page
from skyspot.survey.objects import Objects

GEOJSON_FILE, KML_FILE = "objects.geojson", "objects.kml"


def write_maps(objects: Objects, folder: Path) -> None:
    def placed() -> Iterator[dict[str, Any]]:
        every = (fields for fields, _ in objects.described(len(objects.counted)))
        return (fields for fields in every if fields["latitude"] is not None)

    def feature(fields: dict[str, Any]) -> dict[str, Any]:
        point = {"type": "Point", "coordinates": [fields["longitude"], fields["latitude"]]}
        return {"type": "Feature", "geometry": point, "properties": fields}

    collection = {"type": "FeatureCollection"}
    write_json_lists(folder / GEOJSON_FILE, collection, features=map(feature, placed()))
    colours = {name: colour_of(label) for label, name in enumerate(objects.class_names)}
    write_page(folder / KML_FILE, "objects.kml", objects=placed(), colours=colours)
