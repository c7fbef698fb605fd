"""What must stay out of half precision."""

import torch
from torch import Tensor


def widen(tensor: Tensor) -> Tensor:
    """At least float32. Half precision overflows on the square of 256 and cannot hold 1e-7."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))
