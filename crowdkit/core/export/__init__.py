"""A model as one ONNX file, from uint8 pixels to answers. It needs the `onnx` extra."""

import os
from importlib.util import find_spec

from crowdkit.errors import InputError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads it when it is imported

if not all(map(find_spec, ("onnx", "onnxscript", "onnxruntime"))):
    raise InputError("Exporting needs the onnx extra. Install it: pip install onnx onnxscript onnxruntime")
