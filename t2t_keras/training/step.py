"""The training step: gradients, their sum over micro-batches and replicas, and the update."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from t2t_keras.config import TrainingConfig
from t2t_keras.data.batches import Batch, Feed, Shard
from t2t_keras.models import LanguageModel, Transformer
from t2t_keras.models.weights import named_weights
from t2t_keras.training.loss import CrossEntropy, Objective
from t2t_keras.training.optimizer import Optimizer

POLICIES = {"float32": "float32", "bfloat16": "mixed_bfloat16", "float16": "mixed_float16"}


class Outcome(NamedTuple):
    """Sums over the steps of one call."""

    loss: Any  # Of each step's mean smoothed loss per token.
    gradient_norm: Any  # Before clipping.
    skipped: Any  # Steps that changed nothing, as their gradient was not finite.


def micro_batches(config: TrainingConfig, replicas: int, at_once: int) -> int:
    """How many parts each replica takes its share of a batch in, `at_once` of them at a time."""
    return at_once * -(-config.batch_tokens // (replicas * config.micro_batch_tokens))


class TrainStep:
    """Make it in the scope of the model's strategy."""

    def __init__(
        self,
        model: Transformer | LanguageModel,
        config: TrainingConfig,
        feed: Feed,
        at_once: int = 1,
        objective: Objective | None = None,
    ) -> None:
        self._model, self._config, self._shapes = model, config, feed.bucket_shapes
        self._strategy = tf.distribute.get_strategy()
        self._at_once, self._objective = at_once, objective or CrossEntropy(model, config)
        self._micro_batches = feed.shards // self._strategy.num_replicas_in_sync
        self._weights = self._objective.weights
        self._optimizer = Optimizer(self._weights, config)
        self.variables = {**named_weights(model), **self._optimizer.slots}

        def stacked(spec: tf.TensorSpec) -> tf.TensorSpec:
            return tf.TensorSpec([None, *spec.shape], spec.dtype)

        signature = [
            tf.nest.map_structure(stacked, feed.spec),
            tf.TensorSpec([None], tf.float32),
            tf.TensorSpec([], tf.int32),
            tf.TensorSpec([], tf.float32),
        ]
        self._run = tf.function(self._steps, input_signature=signature, autograph=False)

    def __call__(
        self, batches: Sequence[Batch], rates: Sequence[float], first_step: int, loss_scale: float
    ) -> Outcome:
        """Takes one step for each batch. More than one needs fixed shapes."""
        stacked = tf.nest.map_structure(lambda *parts: tf.stack(parts), *batches)
        return Outcome(*map(float, self._run(stacked, tf.constant(rates), first_step, loss_scale)))

    def _steps(
        self, batches: Batch, rates: tf.Tensor, first_step: tf.Tensor, loss_scale: tf.Tensor
    ) -> Any:
        def one(n: tf.Tensor | int) -> Any:
            batch = tf.nest.map_structure(lambda stacked: stacked[n], batches)
            outcomes = self._strategy.run(
                self.update, (self.deal(batch), rates[n], first_step + n, loss_scale)
            )
            return self._strategy.experimental_local_results(outcomes)[0]

        return _sum(one, tf.size(rates) if self._shapes else 1, zeros=Outcome(0.0, 0.0, 0.0))

    def deal(self, batch: Batch) -> Any:
        """For each replica, `batch` with only that replica's shards."""

        def share(context: tf.distribute.experimental.ValueContext) -> Batch:
            first = context.replica_id_in_sync_group * self._micro_batches
            own = (array[first : first + self._micro_batches] for array in batch.shards)
            return batch._replace(shards=Shard(*own))

        return self._strategy.experimental_distribute_values_from_function(share)

    def update(
        self, batch: Batch, rate: tf.Tensor, step: tf.Tensor, loss_scale: tf.Tensor
    ) -> Outcome:
        """One replica's step. All decide from the same sums, so their weights stay equal."""
        loss, *gradients = self.gradients(batch, step, loss_scale)
        norm = tf.linalg.global_norm(gradients) / loss_scale
        factor = 1 / loss_scale
        if self._config.clip_norm:
            factor *= tf.minimum(1.0, self._config.clip_norm / norm)
        if self._config.clip_norm or self._model.compute_dtype == "float16":
            gradients = [gradient * factor for gradient in gradients]

        def apply() -> Outcome:
            self._optimizer.apply(gradients, rate, step)
            return Outcome(loss, norm, tf.constant(0.0))

        skipped = Outcome(*tf.unstack(tf.constant([0.0, 0.0, 1.0])))
        outcome: Outcome = tf.cond(tf.math.is_finite(norm + loss), apply, lambda: skipped)
        return outcome

    def gradients(self, batch: Batch, step: tf.Tensor, loss_scale: tf.Tensor) -> list[tf.Tensor]:
        """The whole batch's loss, then each weight's scaled gradient, from this replica's share."""
        replica = tf.distribute.get_replica_context()
        step_key = self._config.seed * 2_654_435_761 % 2**31 - 2**31 + step
        first_shard = tf.cast(replica.replica_id_in_sync_group, tf.int32) * self._micro_batches

        def micro(n: tf.Tensor | int) -> Any:
            shard = Shard(*(array[n] for array in batch.shards))
            inputs = (tf.stack([step_key, first_shard + n]), batch.tokens, loss_scale)
            if self._shapes:
                return self._fixed_shape_gradients(shard, batch.bucket, *inputs)
            return self._shard_gradients(shard, *inputs)

        zeros = [0.0, *(tf.zeros(weight.shape) for weight in self._weights.values())]
        own = _sum(micro, self._micro_batches, zeros, self._at_once)
        return list(replica.all_reduce("sum", own))

    def _fixed_shape_gradients(self, shard: Shard, bucket: tf.Tensor, *inputs: tf.Tensor) -> Any:
        """One XLA program with a branch for each bucket, so a short batch costs only its size."""

        def branch(rows: int, length: int) -> list[tf.Tensor]:
            return self._shard_gradients(Shard(*(each[:rows, :length] for each in shard)), *inputs)

        branches = [functools.partial(branch, *shape) for shape in self._shapes or ()]
        return tf.function(
            lambda: tf.switch_case(bucket, branches), jit_compile=True, autograph=False
        )()

    def _shard_gradients(
        self, shard: Shard, key: tf.Tensor, tokens: tf.Tensor, loss_scale: tf.Tensor
    ) -> list[tf.Tensor]:
        with tf.GradientTape() as tape:
            total = self._objective(shard, key)
            loss = total / tf.cast(tokens, tf.float32)  # All shards' tokens, as gradients add up.
            scaled = loss * loss_scale
        variables = [weight.value for weight in self._weights.values()]
        gradients = tape.gradient(scaled, variables, unconnected_gradients="zero")
        return [loss, *map(tf.convert_to_tensor, gradients)]


def _sum(term: Callable[[Any], Any], count: tf.Tensor | int, zeros: Any, at_once: int = 1) -> Any:
    """`term(0) + ... + term(count - 1)`, in that order, with the memory of `at_once` terms."""
    if isinstance(count, int) and count == 1:
        return term(0)
    return tf.while_loop(
        lambda n, _: n < count,
        lambda n, total: (n + 1, tf.nest.map_structure(tf.add, total, term(n))),
        (0, zeros),
        parallel_iterations=at_once,
    )[1]
