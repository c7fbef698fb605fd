import pytest
import torch

from skyspot.models.layers.depthwise import DepthwiseConv
from skyspot.models.st_yolo.ppa import PPA, PatchBranch
from skyspot.models.yolo_ir.bifpn import WeightedSum
from skyspot.models.yolo_ir.genet import GlobalResponseNorm
from skyspot.models.yolo_ir.simam import SimAM
from support import REFERENCE, build, wave


def exact(values):
    return torch.tensor(values, dtype=torch.float64)


def assert_matches(actual, expected):
    torch.testing.assert_close(actual, exact(expected), atol=1e-6, rtol=0)


@pytest.mark.parametrize("regulariser", ["1e-4", "0.1"])
def test_simam(regulariser):
    case = REFERENCE["simam"]
    actual = SimAM(float(regulariser))(exact(case["input"]))
    assert_matches(actual, case[f"output_lambda_{regulariser}"])


def test_grn():
    case = REFERENCE["grn"]
    norm = GlobalResponseNorm(3).double()
    norm.load_state_dict({"weight": exact(case["gamma"]), "bias": exact(case["beta"])})
    assert_matches(norm(exact(case["input"]).movedim(1, -1)).movedim(-1, 1), case["output"])


def test_bifpn_fusion():
    case = REFERENCE["bifpn_fusion"]
    fusion = WeightedSum(3).double()
    fusion.load_state_dict({"shares": exact(case["raw_weights"])})
    assert_matches(fusion(list(exact(case["inputs"]))), case["output"])
    assert fusion.shares.tolist() == case["raw_weights"]


def test_ppa_patch_branch():
    case = REFERENCE["ppa_patch_branch"]
    branch = PatchBranch(8, patch=2).double()
    weights = (
        *branch.embed[0].parameters(),
        *branch.embed[2].parameters(),
        branch.prompt,
        branch.matrix,
        *branch.conv.parameters(),
    )
    for k, (weight, (_, shape)) in enumerate(zip(weights, case["parameter_shapes"], strict=True)):
        weight.data.copy_(wave(shape, 1.3, k + 1, 1))
    x = wave((1, 8, 2, 6), 0.23, 0.3, 2)
    assert_matches(branch.describe(x)[0, 0], case["descriptors"])
    assert_matches(branch(x), case["output"])


@pytest.mark.parametrize("size", [(1, 1), (3, 2), (21, 16)])
def test_ppa_takes_any_size(size):
    assert PPA(32)(torch.randn(2, 32, *size)).shape == (2, 32, *size)


@pytest.mark.parametrize(
    ("table", "module", "argument"),
    [
        ("ppa_project", "PPA", "channels"),
        ("caa_kernel_11", "ContextAnchorAttention", "channels"),
        ("genet_with_output_norms", "GENet", "size"),
    ],
)
def test_parameter_counts(table, module, argument):
    for size, expected in REFERENCE["model_counts"]["module_params"][table].items():
        with torch.device("meta"):
            built = build({"type": module, argument: int(size) if size.isdigit() else size})
        assert sum(weight.numel() for weight in built.parameters()) == expected


def test_whole_map_statistics_survive_half_precision_and_empty_channels():
    x = (100 * torch.randn(1, 80, 80, 4)).half()
    x[..., 0] = 0
    norm = GlobalResponseNorm(4)
    torch.nn.init.ones_(norm.weight)
    for layer, features in ((norm, x), (SimAM(), x.movedim(-1, 1))):
        leaf = features.clone().requires_grad_()
        result = layer(leaf)
        result.float().mean().backward()
        torch.testing.assert_close(result.float(), layer(features.float()), rtol=0.01, atol=0.01)
        assert leaf.grad.isfinite().all()


@pytest.mark.parametrize("size", [(2, 3), (9, 12)])
def test_depthwise_gradients_are_those_of_a_plain_convolution(size):
    conv = DepthwiseConv(5, 7).double()
    x = torch.randn(3, 5, *size, dtype=torch.float64, requires_grad=True)
    upstream, leaves = torch.randn_like(x), (x, conv.weight, conv.bias)
    ours = torch.autograd.grad(conv.train()(x), leaves, upstream)
    torch.testing.assert_close(ours, torch.autograd.grad(conv.eval()(x), leaves, upstream))
