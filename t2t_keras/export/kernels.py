"""Rewrites a translator's SavedModel, so that its products run on the CPU kernels that suit them.

TensorFlow gives ops to oneDNN by their names, and has no switch for a single op. So an op on which
oneDNN is slow is replaced here by an equal op of another name, which works in Serving too.
"""

import os
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from t2t_keras.files import storage

_FLOAT = tf.float32.as_datatype_enum


def choose_kernels(path: str) -> None:
    """Rewrites the float32 products of the SavedModel at `path`."""
    file = os.path.join(path, "saved_model.pb")
    saved = saved_model_pb2.SavedModel.FromString(storage.read_bytes(file))
    for function in saved.meta_graphs[0].graph_def.library.function:
        nodes = {node.name: node for node in function.node_def}
        for node in nodes.values():
            if node.op not in ("BatchMatMulV2", "AddV2") or node.attr["T"].type != _FLOAT:
                continue
            if node.op == "BatchMatMulV2":
                _multiply_in_eigen(node, nodes)
            elif _source(node.input[0], "MatMul", nodes):
                _unfuse_bias(node, function)
    storage.write_bytes(file, saved.SerializeToString())
    storage.remove(os.path.join(path, "fingerprint.pb"))  # It is optional, and now out of date.


def _multiply_in_eigen(node: Any, nodes: dict[str, Any]) -> None:
    """Takes a product of attention from oneDNN, which compiles and keeps a kernel for each shape.

    Nearly every decoding step has new shapes, and each costs milliseconds and half a megabyte.
    """
    transpose = _source(node.input[1], "Transpose", nodes)
    order = transpose and _source(transpose.input[1], "Const", nodes)
    # TensorFlow folds the transpose of the keys only into the usual op.
    if order and tf.make_ndarray(order.attr["value"].tensor).tolist() == [0, 1, 3, 2]:
        node.input[1], node.attr["adj_y"].b = transpose.input[0], not node.attr["adj_y"].b
    node.op = "BatchMatMulV3"
    del node.attr["T"]
    for name in ("Ta", "Tb", "Tout"):
        node.attr[name].type = _FLOAT


def _unfuse_bias(node: Any, function: Any) -> None:
    """Turns xW + b into xW - b·(-1), since oneDNN's fused product is slower on a few rows.

    The result is the same. TensorFlow would simplify a plain negation away.
    """
    minus = function.node_def.add(name=f"{node.name}/minus_one", op="Const")
    minus.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(-1.0))
    inputs = node.input[1], f"{minus.name}:output:0"
    negated = function.node_def.add(name=f"{node.name}/negated", op="Mul", input=inputs)
    minus.attr["dtype"].type = negated.attr["T"].type = _FLOAT
    node.op, node.input[1] = "Sub", f"{negated.name}:z:0"


def _source(tensor: str, op: str, nodes: dict[str, Any]) -> Any:
    """Returns the node that computes `tensor`, named `node:output:index`, if that is an `op`."""
    node = nodes.get(tensor.partition(":")[0])
    return node if node and node.op == op else None
