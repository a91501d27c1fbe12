"""Saves and loads the signatures of an export, which are named functions with fixed input types."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

TEXT = tf.TensorSpec([None], tf.string, name="text")

Methods: TypeAlias = Mapping[str, tuple[Callable[..., Any], Sequence[tf.TensorSpec]]]
Run: TypeAlias = Callable[[str, Mapping[str, Any]], Any]  # Calls a signature of the saved model.


def save(path: str, model: Any, methods: Methods, resources: Sequence[tf.Module] = ()) -> None:
    """Writes a SavedModel with `methods` as its signatures.

    Only the Keras model's plain variables are saved. The model itself could reload in Python, and
    yet leave a session unable to find its variables.
    """
    root = tf.Module()
    root.weights, root.resources = [weight.value for weight in model.weights], list(resources)
    functions = {
        name: tf.function(method, input_signature=inputs, autograph=False)
        for name, (method, inputs) in methods.items()
    }
    tf.saved_model.save(root, path, signatures=functions)


class Loaded:
    """Runs a SavedModel's signatures in a session, as TensorFlow Serving does.

    `tf.saved_model.load` would rebuild every function in Python, which takes hundreds of megabytes.
    """

    def __init__(self, path: str) -> None:
        with tf.io.gfile.GFile(os.path.join(path, "saved_model.pb"), "rb") as file:
            stored = saved_model_pb2.SavedModel.FromString(file.read()).meta_graphs[0]
        self.signatures, saver = dict(stored.signature_def), stored.saver_def
        self._session = tf.compat.v1.Session(graph=tf.Graph())
        with self._session.graph.as_default():
            tf.graph_util.import_graph_def(stored.graph_def, name="")
        weights = os.path.join(path, "variables", "variables")
        self._session.run(saver.restore_op_name, {saver.filename_tensor_name: weights})
        [set_up] = self.signatures.pop("__saved_model_init_op").outputs.values()
        self._session.run(set_up.name)

    def run(self, name: str, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Calls the signature `name`, and returns an array for each of its outputs."""
        signature = self.signatures[name]
        feeds = {signature.inputs[key].name: value for key, value in inputs.items()}
        return dict(self._session.run({k: v.name for k, v in signature.outputs.items()}, feeds))
