"""Writes an export in a scratch folder, checks it there, and only then gives it its name."""

import tempfile
from pathlib import Path

from skyspot.core.errors import ConfigError, ModelError, needing
from skyspot.export.onnx import write_onnx
from skyspot.export.parity import Evidence
from skyspot.export.torch_backend import TorchBackend
from skyspot.runtime.backends import open_backend
from skyspot.runtime.predictor import Predictor
from skyspot.weights import SHIPPED, SHIPPED_WEIGHTS

# Each format's suffix, and the backend that it is checked on.
_FORMATS = {
    "onnx": (".onnx", "onnxruntime"),
    "openvino": (".xml", "openvino"),
    "tensorrt": (".engine", "tensorrt"),
}


def export(
    model: str | Path,
    form: str = "onnx",
    out: Path | None = None,
    data: Path | None = None,
    int8: bool = False,
    max_loss: float = 0.01,
) -> tuple[Path, str]:
    """The new file, and how it compares with its source."""
    weights = SHIPPED_WEIGHTS if model == SHIPPED else Path(model).expanduser()
    if not weights.is_file() or weights.suffix.lower() != ".safetensors":
        raise ModelError(f"{model}: not a model to export; give a run's model.safetensors")
    if int8 and (data is None or form == "tensorrt"):
        raise ConfigError("--int8 needs --data to calibrate on, and --format onnx or openvino")
    suffix, backend = _FORMATS[form]
    name = f"{weights.stem}{'_int8' if int8 else ''}{suffix}"
    out = out or (Path(name) if model == SHIPPED else weights.with_name(name))
    if out.suffix.lower() != suffix:
        raise ConfigError(f"--out {out}: name a {suffix} file")
    for taken in [out, out.with_suffix(".bin")] if form == "openvino" else [out]:
        if taken.exists():
            raise ConfigError(f"{taken} exists; delete it, or choose another --out")

    source = TorchBackend(weights, device="cpu")
    source.exportable()
    evidence = Evidence(data, Predictor(source))
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, ignore_cleanup_errors=True) as scratch:
        draft = Path(scratch, "draft", out.name)
        draft.parent.mkdir()
        with needing(f"--format {form}"):
            _write(weights, source, draft, evidence if int8 else None)
        exported = open_backend(draft, backend)
        findings = [] if int8 else [evidence.compare_outputs(source, exported)]
        if data:
            findings.append(
                evidence.compare_scores(Predictor(source), Predictor(exported), max_loss)
            )
        del exported  # OpenVINO keeps the file open, and Windows moves no open file
        for file in sorted(draft.parent.iterdir()):  # a .bin goes before its .xml
            file.replace(out.with_name(file.name))
    return out, f"Checked on {backend}: {'; '.join(findings)}"


def _write(weights: Path, source: TorchBackend, draft: Path, calibration: Evidence | None) -> None:
    graph = draft.parent.with_name("graph.onnx")
    if draft.suffix.lower() == ".engine":
        from skyspot.export.tensorrt import write_engine

        write_onnx(TorchBackend(weights, device="cpu", half=True), graph)
        write_engine(graph, draft, source.spec)
        return
    write_onnx(source, graph)
    if calibration:
        from skyspot.export.int8 import quantise

        quantise(graph, graph := graph.with_name("int8.onnx"), calibration.calibration_inputs())
    if draft.suffix.lower() == ".xml":
        from skyspot.export.openvino import write_openvino

        write_openvino(graph, draft)
    else:
        graph.replace(draft)
