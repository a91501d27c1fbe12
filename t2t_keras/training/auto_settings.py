"""Chooses the settings that a config leaves open, from the hardware, the data and the run."""

from typing import Any

from t2t_keras.config import Config, TrainingConfig
from t2t_keras.console import log
from t2t_keras.data.store import Store
from t2t_keras.text.directions import Languages
from t2t_keras.training.cluster import Cluster
from t2t_keras.training.fine_tuning import has_smaller_decoder
from t2t_keras.training.preparation.languages import length_ratio
from t2t_keras.training.preparation.stored import Inputs


def resolve_for_new_run(config: Config, cluster: Cluster, inputs: Inputs) -> Config:
    """Makes the automatic choices that a run keeps to its end, whichever hardware resumes it."""
    training = config.training
    if training.precision == "auto":
        precision = _safe_precision(cluster.best_precision(), config, inputs)
        config = _with_training(config, precision=precision)
    if training.packing is None:
        is_compiled = _has_fixed_shapes(config, cluster, packing=True)
        config = _with_training(config, packing=is_compiled and not config.model.is_language_model)
    if training.lora_rank and not training.lora_alpha:
        # Full fine-tuning's steps change a layer's output in proportion to its width, as this does.
        config = _with_training(config, lora_alpha=config.model.d_model / 2)
    return config


def with_original_share(config: Config, inputs: Inputs) -> Config:
    """Sets `training.original_share` to 0 if no original fits. FineTuning settles other cases."""
    origin = inputs.first_weights
    is_open = config.training.original_share is None
    if is_open and (origin is None or has_smaller_decoder(config.model, origin)):
        return _with_training(config, original_share=0.0)
    return config


def resolve_as_begun(config: Config, cluster: Cluster, begun: TrainingConfig) -> Config:
    """Takes the run's stored choices for the settings that are left open."""
    training = config.training
    packing = bool(begun.packing) if training.packing is None else training.packing
    share = begun.original_share if training.original_share is None else training.original_share
    for name in ("stand_in_share", "augmentation"):  # The stored data depends on these.
        if getattr(training, name) != (own := getattr(begun, name)):
            log.info(f"This run keeps training.{name}={own}, with which it began")
    fixed_shapes = _has_fixed_shapes(config, cluster, packing)
    if cluster.has_accelerator and not fixed_shapes and training.fixed_shapes is None:
        log.info("This run has no packing, so it is not compiled; training.packing=true is faster")
    return _with_training(
        config,
        precision=begun.precision if training.precision == "auto" else training.precision,
        stand_in_share=begun.stand_in_share,
        augmentation=begun.augmentation,
        original_share=share,
        lora_alpha=training.lora_alpha or begun.lora_alpha,
        micro_batch_tokens=training.micro_batch_tokens or begun.micro_batch_tokens,
        packing=packing,
        fixed_shapes=fixed_shapes,
    )


def _has_fixed_shapes(config: Config, cluster: Cluster, packing: bool) -> bool:
    """A TPU needs fixed shapes. A GPU gains by them, unless each length bucket must be compiled."""
    if config.training.fixed_shapes is not None or cluster.is_tpu:
        return config.training.fixed_shapes or cluster.is_tpu
    return cluster.has_accelerator and (packing or config.model.is_language_model)


def _with_training(config: Config, **settings: Any) -> Config:
    return config.model_copy(update={"training": config.training.model_copy(update=settings)})


def _safe_precision(best: str, config: Config, inputs: Inputs) -> str:
    """Replaces float16 by float32 where activations may overflow, which loss scaling cannot mend.

    Unscaled attention scores overflow, as in T5, and so may weights not learnt in float16.
    """
    origin = inputs.first_weights
    is_foreign = origin and origin.read_config().training.precision != "float16"
    may_overflow = is_foreign or config.model.attention == "dot_product"
    return "float32" if best == "float16" and may_overflow else best


def with_length_ratio(config: Config, store: Store, languages: Languages) -> Config:
    """Sets `decoding.length_ratio` to the corpus's ratio, or to the largest direction's."""
    if config.model.is_language_model or config.decoding.length_ratio:
        return config
    overall = length_ratio(*store.lengths[: sum(store.corpus_sizes)].sum(axis=0, dtype=float))
    ratio = max((each for _, each in languages.length_ratios), default=overall)
    decoding = config.decoding.model_copy(update={"length_ratio": ratio})
    return config.model_copy(update={"decoding": decoding})


def with_smaller_micro_batches(config: Config, cluster: Cluster) -> Config | None:
    """Halves the micro-batches, or returns None if one holds no more than the longest sentence."""
    in_turn = cluster.micro_batches(config.training) // cluster.parallel_micro_batches
    tokens = -(-config.training.batch_tokens // (cluster.replicas * in_turn))
    if tokens <= max(16, config.model.max_length):
        return None
    return _with_training(config, micro_batch_tokens=-(-tokens // 2))
