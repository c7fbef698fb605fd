"""The ranges of object size that `check` counts and the report scores."""

import itertools

import numpy as np

# Edges in pixels, as the root of a box's area. The first two are AI-TOD's, the others COCO's.
SIZE_EDGES_PX = (0, 8, 16, 32, 96, 100_000)
SIZE_NAMES = (
    f"under {SIZE_EDGES_PX[1]} px",
    *(f"{low} to {high} px" for low, high in itertools.pairwise(SIZE_EDGES_PX[1:-1])),
    f"over {SIZE_EDGES_PX[-2]} px",
)


def size_ranges(areas: np.ndarray) -> np.ndarray:
    """Each area's position in `SIZE_NAMES`."""
    return np.digitize(areas, np.square(SIZE_EDGES_PX[1:-1]))
