"""Stores a TFLite model's matrices as int8, with one scale for each row.

The converter's own quantiser stores a tied embedding twice, and turns all of it back into
float32 on every call. Here lookups and the output layer read the same int8 table.
"""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

_OP = schema.BuiltinOperator
# The first versions of these ops that take int8 weights with a scale for each row.
_VERSIONS = {_OP.FULLY_CONNECTED: 12, _OP.EMBEDDING_LOOKUP: 4}
WIDEST_FLOAT_MATRIX = 12  # A matrix with no more inputs than this stays in float32.


def quantize(content: bytes, vocab_size: int) -> bytes:
    """Returns the TFLite model `content` with int8 weight matrices and token embeddings."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    kinds = [code.builtinCode for code in model.operatorCodes]
    operators = [
        (graph, op, kinds[op.opcodeIndex]) for graph in model.subgraphs for op in graph.operators
    ]
    products, lookups = (_add_opcode(model, kind) for kind in _VERSIONS)

    scales: dict[int, Any] = {}

    def try_quantize(matrix: Any) -> bool:
        """Quantises `matrix` if it is a wide constant, and returns whether it is now int8."""
        if matrix.shape[-1] <= WIDEST_FLOAT_MATRIX:
            return False
        if matrix.buffer not in scales and model.buffers[matrix.buffer].data is not None:
            scales[matrix.buffer] = _round_rows(model.buffers[matrix.buffer], matrix.shape)
        return matrix.buffer in scales

    gathers = [_inputs(graph, op) for graph, op, kind in operators if kind == _OP.GATHER]
    # The int8 lookup needs a flat list of ids, so learned position embeddings stay in float32.
    embeddings = {table.buffer for table, _ in gathers if list(table.shape[:-1]) == [vocab_size]}
    embeddings -= {table.buffer for table, ids in gathers if len(ids.shape) != 1}

    for graph, op, kind in operators:
        inputs = _inputs(graph, op)
        if kind == _OP.FULLY_CONNECTED and try_quantize(inputs[1]):
            op.opcodeIndex, op.builtinOptions.asymmetricQuantizeInputs = products, True
        elif kind == _OP.GATHER and inputs[0].buffer in embeddings and try_quantize(inputs[0]):
            op.opcodeIndex, op.inputs = lookups, op.inputs[::-1]
            op.builtinOptionsType, op.builtinOptions = schema.BuiltinOptions.NONE, None

    for tensor in (tensor for graph in model.subgraphs for tensor in graph.tensors):
        if tensor.buffer in scales:
            tensor.type, tensor.quantization = (
                schema.TensorType.INT8,
                schema.QuantizationParametersT(),
            )
            tensor.quantization.scale = scales[tensor.buffer]
            tensor.quantization.zeroPoint = np.zeros(tensor.shape[0], np.int64)
    return serialize(model)


def serialize(model: Any) -> bytes:
    """Returns the bytes of the `.tflite` file for an unpacked flatbuffer model."""
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _inputs(graph: Any, op: Any) -> list[Any]:
    return [graph.tensors[index] for index in op.inputs]


def _round_rows(buffer: Any, shape: Any) -> Any:
    """Replaces the float32 matrix in `buffer` by int8, and returns its rows' scales."""
    matrix = np.frombuffer(buffer.data, "<f4").reshape(shape)
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / 127
    buffer.data = np.rint(matrix / scales[:, None]).astype(np.int8).view(np.uint8).ravel()
    return scales


def _add_opcode(model: Any, kind: int) -> int:
    code = schema.OperatorCodeT()
    code.builtinCode = code.deprecatedBuiltinCode = kind
    code.version = _VERSIONS[kind]
    model.operatorCodes.append(code)
    return len(model.operatorCodes) - 1
