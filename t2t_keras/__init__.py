"""Trains, exports and serves Transformer translators and language models on Keras 3.

The public interface is what this module, `t2t_keras.layers` and `t2t_keras.models` list in
`__all__`. Every other module is internal.
"""

import importlib
from typing import TYPE_CHECKING, Any

from t2t_keras.backends import startup as _startup
from t2t_keras.errors import UserError

if TYPE_CHECKING:
    from t2t_keras.checking import check_parts
    from t2t_keras.cleaning.report import CleaningReport
    from t2t_keras.cleaning.run import clean
    from t2t_keras.config import Config, Corpus, load_config
    from t2t_keras.distillation.run import distill
    from t2t_keras.documents.run import translate_document
    from t2t_keras.export.publishing import export_model
    from t2t_keras.generation.api import Generator, TextScores
    from t2t_keras.pictures.attention_maps import AttentionMaps, attention_maps
    from t2t_keras.pictures.plots import plot
    from t2t_keras.pretrained.importing import import_model
    from t2t_keras.runtimes.loading import load, load_generator
    from t2t_keras.server.run import serve
    from t2t_keras.training.checkpoint_list import Checkpoint, extract_checkpoint, list_checkpoints
    from t2t_keras.training.run import train
    from t2t_keras.translation.api import Translator
    from t2t_keras.translation.evaluation import Comparison, Scores, compare, compare_many, evaluate
    from t2t_keras.translation.results import Aligned, PairScore, Reviewed, Translation
    from t2t_keras.translation.review_log import Doubt

__version__ = "0.1.0"
__all__ = [
    "Aligned",
    "AttentionMaps",
    "Checkpoint",
    "CleaningReport",
    "Comparison",
    "Config",
    "Corpus",
    "Doubt",
    "Generator",
    "PairScore",
    "Reviewed",
    "Scores",
    "TextScores",
    "Translation",
    "Translator",
    "UserError",
    "attention_maps",
    "check_parts",
    "clean",
    "compare",
    "compare_many",
    "distill",
    "evaluate",
    "export_model",
    "extract_checkpoint",
    "import_model",
    "list_checkpoints",
    "load",
    "load_config",
    "load_generator",
    "plot",
    "serve",
    "train",
    "translate_document",
]

# These are imported on first use, so that `--help` and a TFLite model need no TensorFlow.
_LAZY = {
    **dict.fromkeys(("Config", "Corpus", "load_config"), "config"),
    **dict.fromkeys(("Generator", "TextScores"), "generation.api"),
    **dict.fromkeys(("Aligned", "PairScore", "Reviewed", "Translation"), "translation.results"),
    **dict.fromkeys(("Comparison", "Scores", "evaluate"), "translation.evaluation"),
    **dict.fromkeys(("compare", "compare_many"), "translation.evaluation"),
    **dict.fromkeys(("load", "load_generator"), "runtimes.loading"),
    "CleaningReport": "cleaning.report",
    "clean": "cleaning.run",
    "Doubt": "translation.review_log",
    "Translator": "translation.api",
    "serve": "server.run",
    "translate_document": "documents.run",
}
_LAZY_WITH_TENSORFLOW = {
    **dict.fromkeys(
        ("Checkpoint", "extract_checkpoint", "list_checkpoints"), "training.checkpoint_list"
    ),
    "AttentionMaps": "pictures.attention_maps",
    "attention_maps": "pictures.attention_maps",
    "check_parts": "checking",
    "distill": "distillation.run",
    "import_model": "pretrained.importing",
    "plot": "pictures.plots",
    "export_model": "export.publishing",
    "train": "training.run",
}

_startup.prefer_onednn()


def __getattr__(name: str) -> Any:
    module = _LAZY.get(name) or _LAZY_WITH_TENSORFLOW.get(name)
    if module is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in _LAZY_WITH_TENSORFLOW:
        _startup.import_tensorflow()
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
