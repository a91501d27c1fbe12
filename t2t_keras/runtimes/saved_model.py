"""Runs an exported SavedModel in this process."""

from typing import Any

import tensorflow as tf
import tensorflow_text  # noqa: F401  This registers the ops that the export uses.
from google.protobuf.message import DecodeError

from t2t_keras.backends.predict import OLD_EXPORT, NoSignatureError, Predict
from t2t_keras.backends.process import native_logs_hidden
from t2t_keras.backends.signatures import Loaded
from t2t_keras.errors import UserError


def saved_model_predict(path: str) -> Predict:
    try:
        with native_logs_hidden():
            loaded = Loaded(path)
    except (OSError, ValueError, LookupError, RuntimeError, DecodeError, tf.errors.OpError):
        raise UserError(f"{path} is incomplete or damaged; copy the whole export again") from None

    def predict(signature: str, inputs: dict[str, list[Any]]) -> dict[str, list[Any]]:
        if signature not in loaded.signatures:
            raise NoSignatureError(f"{path}: {OLD_EXPORT}")
        return {name: _plain(rows.tolist()) for name, rows in loaded.run(signature, inputs).items()}

    return predict


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    return value.decode() if isinstance(value, bytes) else value
