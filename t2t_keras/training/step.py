"""The training step: gradients, their sum over micro-batches and replicas, and the update.

With fixed shapes XLA compiles it, once for each shape of batch. On one device, a single program
then runs all the steps of a call, and updates the weights and their moments in place.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from t2t_keras.config import TrainingConfig
from t2t_keras.data.batches import AnyShard, Batch, map_arrays
from t2t_keras.errors import UserError
from t2t_keras.layers.base import xla_ops
from t2t_keras.models import LanguageModel, Transformer
from t2t_keras.models.weights import named_weights
from t2t_keras.training.loss import CrossEntropy, Objective
from t2t_keras.training.memory import release
from t2t_keras.training.optimizer import Optimizer

POLICIES = {"float32": "float32", "bfloat16": "mixed_bfloat16", "float16": "mixed_float16"}
_TOKENS_PER_CALL = 500_000


class StepOutOfMemoryError(UserError):
    """A device cannot hold one micro-batch's activations."""


class StepMetrics(NamedTuple):
    """Sums over the steps of one call."""

    loss: Any  # Each step adds its mean label-smoothed loss per token.
    gradient_norm: Any  # Each step adds its norm before clipping.
    skipped: Any  # How many steps changed nothing, because their gradient was not finite.


class StepInputs(NamedTuple):
    """The arguments of one call. Batches and rates beyond the first `steps` are filler."""

    batches: Batch  # Each array has the steps as an extra first axis.
    rates: Any
    steps: Any
    first_step: Any
    loss_scale: Any


def steps_per_call(config: TrainingConfig) -> int:
    """Returns the most steps that one call takes: enough to hide the cost of calling."""
    if not config.fixed_shapes:
        return 1
    return config.steps_per_call or max(1, min(100, _TOKENS_PER_CALL // config.batch_tokens))


def step_inputs(
    batches: Sequence[Batch], rates: Sequence[float], first_step: int, loss_scale: float, size: int
) -> StepInputs:
    """Stacks the batches, filled up to `size` so that a short call needs no new program."""
    filler = size - len(batches)

    def stacked(*arrays: Any) -> Any:
        whole = np.zeros((size, *arrays[0].shape), arrays[0].dtype)  # No step reads the filler.
        np.stack(arrays, out=whole[: len(arrays)])
        return whole

    shards = map_arrays(stacked, *(batch.shards for batch in batches))
    inputs = StepInputs(
        Batch(shards, np.array([*(x.tokens for x in batches), *[1] * filler], np.int32)),
        np.array([*rates, *[0] * filler], np.float32),
        np.int32(len(batches)),
        np.int32(first_step),
        np.float32(loss_scale),
    )
    converted: StepInputs = tf.nest.map_structure(tf.constant, inputs)
    return converted


class TrainStep:
    """Updates a model's weights. Make it in the scope of the model's strategy.

    Each replica accumulates gradients over `micro_batches`, of which some may run in parallel.
    """

    def __init__(
        self,
        model: Transformer | LanguageModel,
        config: TrainingConfig,
        micro_batches: int = 1,
        parallel_micro_batches: int = 1,
        objective: Objective | None = None,
    ) -> None:
        self._model, self._config = model, config
        self._strategy = tf.distribute.get_strategy()
        self._micro_batches, self._parallel_micro_batches = micro_batches, parallel_micro_batches
        self.steps_per_call = steps_per_call(config)
        self._objective = objective or CrossEntropy(model, config)
        self._weights = self._objective.weights
        self._optimizer = Optimizer(self._weights, config, keeps_zero_biases=model.config.is_t5)
        # A checkpoint holds these. With LoRA it leaves out the model's own, frozen weights.
        self.trained = self._weights if config.lora_rank else named_weights(model)
        self.moments = self._optimizer.slots
        self.variables = {**self.trained, **self.moments}

        is_one_program = bool(config.fixed_shapes) and not tf.distribute.has_strategy()
        # TPUStrategy compiles all that it runs. Other strategies all-reduce between two programs.
        is_tpu = isinstance(self._strategy, tf.distribute.TPUStrategy)
        self._compiles_parts = config.fixed_shapes and not (is_one_program or is_tpu)
        self.function = tf.function(self._steps, jit_compile=is_one_program, autograph=False)
        self._traced: dict[Any, Any] = {}

    def __call__(
        self, batches: Sequence[Batch], rates: Sequence[float], first_step: int, loss_scale: float
    ) -> StepMetrics:
        """Takes one step for each batch. All the batches have one shape."""
        inputs = step_inputs(batches, rates, first_step, loss_scale, self.steps_per_call)
        try:
            return StepMetrics(*self.traced(inputs)(inputs).numpy().tolist())
        except tf.errors.ResourceExhaustedError:
            self.release_memory()
            raise StepOutOfMemoryError(
                "a device ran out of memory in the training step; lower "
                "training.micro_batch_tokens, which keeps the batch size, or choose a smaller model"
            ) from None

    @property
    def programs(self) -> int:
        """Counts the programs that XLA has compiled so far: one for each shape of batch."""
        return len(self._traced) if self._config.fixed_shapes else 0

    def release_memory(self) -> None:
        """Empties the variables, after the last step or for a new attempt."""
        used = [each for graph in self._traced.values() for each in graph.variables]
        release([*used, *self.variables.values()])

    def traced(self, inputs: StepInputs) -> Any:
        """Returns the graph for inputs of this shape, or without fixed shapes, of any shape."""

        def spec(tensor: tf.Tensor) -> tf.TensorSpec:
            is_open = tensor.shape.rank == 4 and not self._config.fixed_shapes
            shape = [*tensor.shape[:2], None, None] if is_open else tensor.shape
            return tf.TensorSpec(shape, tensor.dtype)

        shards = tuple(map(spec, inputs.batches.shards))
        if shards not in self._traced:
            specs = tf.nest.map_structure(spec, inputs)
            self._traced[shards] = self.function.get_concrete_function(specs)
        return self._traced[shards]

    def _steps(self, inputs: StepInputs) -> tf.Tensor:
        def one(n: tf.Tensor | int, so_far: tf.Tensor) -> tf.Tensor:
            batch = tf.nest.map_structure(lambda stacked: stacked[n], inputs.batches)
            arguments = self.distribute(batch), inputs.rates[n], inputs.first_step + n
            loss_scale = inputs.loss_scale / 2 ** so_far[2]  # Each skipped step halves it.
            metrics = self._strategy.run(self.update, (*arguments, loss_scale))
            return self._strategy.experimental_local_results(metrics)[0]

        return _sum(one, inputs.steps if self.steps_per_call > 1 else 1, tf.zeros(3))

    def distribute(self, batch: Batch) -> Any:
        """Gives each replica `batch` with only that replica's shards."""

        def share(context: tf.distribute.experimental.ValueContext) -> Batch:
            first = context.replica_id_in_sync_group * self._micro_batches
            own = slice(first, first + self._micro_batches)
            return batch._replace(shards=map_arrays(lambda array: array[own], batch.shards))

        return self._strategy.experimental_distribute_values_from_function(share)

    def update(
        self, batch: Batch, rate: tf.Tensor, step: tf.Tensor, loss_scale: tf.Tensor
    ) -> tf.Tensor:
        """Takes one replica's step, and returns its StepMetrics as a vector.

        All replicas decide from the same sums, so their weights stay equal.
        """
        loss, *gradients = self.gradients(batch, step, loss_scale)
        return self._part(self._apply)(loss, gradients, rate, step, loss_scale)

    def gradients(self, batch: Batch, step: tf.Tensor, loss_scale: tf.Tensor) -> list[tf.Tensor]:
        """Returns the whole batch's loss, then each weight's scaled gradient, by an all-reduce."""
        replica = tf.distribute.get_replica_context()
        first_shard = tf.cast(replica.replica_id_in_sync_group, tf.int32) * self._micro_batches
        own = self._part(self._accumulate)(batch, first_shard, step, loss_scale)
        return list(replica.all_reduce("sum", own))

    def _part(self, function: Callable[..., Any]) -> Any:
        if self._compiles_parts:
            return tf.function(function, jit_compile=True, autograph=False)
        return function

    def _accumulate(
        self, batch: Batch, first_shard: tf.Tensor, step: tf.Tensor, loss_scale: tf.Tensor
    ) -> Any:
        """Sums the loss and the gradients of this replica's micro-batches."""
        step_key = self._config.seed * 2_654_435_761 % 2**31 - 2**31 + step

        def micro_batch(n: tf.Tensor | int, _: Any) -> Any:
            shard = map_arrays(lambda array: array[n], batch.shards)
            key = tf.stack([step_key, first_shard + n])
            return self._shard_gradients(shard, key, batch.tokens, loss_scale)

        zeros = [0.0, *(tf.zeros(weight.shape) for weight in self._weights.values())]
        return _sum(micro_batch, self._micro_batches, zeros, self._parallel_micro_batches)

    def _shard_gradients(
        self, shard: AnyShard, key: tf.Tensor, tokens: tf.Tensor, loss_scale: tf.Tensor
    ) -> list[tf.Tensor]:
        with tf.GradientTape() as tape:
            total = self._objective(shard, key)
            loss = total / tf.cast(tokens, tf.float32)  # All shards' tokens, as gradients add up.
            scaled = loss * loss_scale
        variables = [weight.value for weight in self._weights.values()]
        gradients = tape.gradient(scaled, variables, unconnected_gradients="zero")
        return [loss, *map(tf.convert_to_tensor, gradients)]

    def _apply(
        self,
        loss: tf.Tensor,
        gradients: list[tf.Tensor],
        rate: tf.Tensor,
        step: tf.Tensor,
        loss_scale: tf.Tensor,
    ) -> tf.Tensor:
        """Unscales and clips the gradients, and applies them unless they have overflowed."""
        norm = (xla_ops() or tf.linalg).global_norm(gradients) / loss_scale
        factor = 1 / loss_scale
        if self._config.clip_norm:
            factor *= tf.minimum(1.0, self._config.clip_norm / norm)
        if self._config.clip_norm or self._model.compute_dtype == "float16":
            gradients = [gradient * factor for gradient in gradients]
        is_finite = tf.math.is_finite(norm + loss)
        if self._config.fixed_shapes:  # A branch would make the device wait for the host.
            self._optimizer.apply(gradients, rate, step, only_if=is_finite)
        else:
            tf.cond(is_finite, lambda: self._optimizer.apply(gradients, rate, step), lambda: None)
        return tf.where(is_finite, tf.stack([loss, norm, 0.0]), [0.0, 0.0, 1.0])


def _sum(
    term: Callable[[Any, Any], Any],
    count: tf.Tensor | int,
    zeros: Any,
    parallel_micro_batches: int = 1,
) -> Any:
    """Adds `term(n, sum so far)` for each n below `count`, in order, with few terms in memory."""
    if isinstance(count, int) and count == 1:
        return term(0, zeros)
    return tf.while_loop(
        lambda n, _: n < count,
        lambda n, total: (n + 1, tf.nest.map_structure(tf.add, total, term(n, total))),
        (0, zeros),
        parallel_iterations=parallel_micro_batches,
    )[1]
