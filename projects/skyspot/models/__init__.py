"""Networks, heads, losses and assigners. `skyspot.plugins` registers them all."""

from skyspot.models.stack import import_mmdetection

import_mmdetection()
