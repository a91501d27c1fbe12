"""What the layers share: type names, and how they are saved."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import keras

from t2t_keras.config import ModelConfig

Tensor: TypeAlias = Any
Shape: TypeAlias = tuple[int | None, ...]

serializable = keras.saving.register_keras_serializable("t2t_keras")


class Configured(keras.layers.Layer):
    """A layer that a ModelConfig describes whole, so that its weights can be made at once."""

    def __init__(self, config: ModelConfig | Mapping[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.config = ModelConfig.model_validate(config)

    @property
    def activation_shape(self) -> Shape:
        return (None, None, self.config.d_model)

    def get_config(self) -> dict[str, Any]:
        return {
            "config": self.config.model_dump(),
            "name": self.name,
            "trainable": self.trainable,
            "dtype": self.dtype_policy.name,
        }
