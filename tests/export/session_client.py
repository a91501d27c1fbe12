"""Runs the export named by its argument on a JSON list from standard input, as Serving would."""

import json
import sys

sys.modules["t2t_keras"] = None  # Importing it now fails.

import tensorflow as tf  # noqa: E402
import tensorflow_text  # noqa: E402, F401

with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    loaded = tf.compat.v1.saved_model.load(session, ["serve"], sys.argv[1])
    signature = loaded.signature_def["serving_default"]
    feeds = {signature.inputs["text"].name: json.load(sys.stdin)}
    translations = session.run(signature.outputs["translation"].name, feeds)
print(json.dumps([text.decode() for text in translations]))
