"""The scoring protocols. Each module has `score` and `match`."""

from skyspot.evaluation import coco, visdrone

PROTOCOLS = {"coco": coco, "visdrone": visdrone}
