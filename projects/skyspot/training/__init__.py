"""From a config and a dataset to a trained and scored model, on the stock MMEngine Runner."""

import skyspot.models  # noqa: F401  (makes MMDetection importable)
