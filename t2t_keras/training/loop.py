"""The training loop: steps, validation, checkpoints and early stopping."""

import contextlib
import functools
import math
import random
import time
from collections.abc import Iterator

import numpy as np

from t2t_keras.config import Config
from t2t_keras.console import duration, heartbeat, log
from t2t_keras.data.batches import AnyPlan, AnyShard, Feed, Prefetcher, map_arrays
from t2t_keras.data.corpus import Pair
from t2t_keras.data.store import Store
from t2t_keras.errors import UserError
from t2t_keras.files.arrays import ArrayMapping, LazyArrays
from t2t_keras.files.formats import ORIGINAL
from t2t_keras.models.checkpoint_files import LORA_SCALE, ORIGINAL_SHARE
from t2t_keras.models.directory import ModelDirectory, build_model
from t2t_keras.models.weights import lazy_values
from t2t_keras.training.checkpoint_averaging import Candidate, CheckpointSelector
from t2t_keras.training.checkpoints import Checkpoints
from t2t_keras.training.cluster import Cluster
from t2t_keras.training.fine_tuning import FineTuning
from t2t_keras.training.interruption import Interruption
from t2t_keras.training.reporting import Reporter
from t2t_keras.training.schedule import Schedule
from t2t_keras.training.state import RunState, WarmUp
from t2t_keras.training.step import POLICIES, TrainStep
from t2t_keras.training.validation import validator_of
from t2t_keras.training.validation_set import ValidationSet

_BATCHES_TO_PRUNE_ON, _TOKENS_TO_PRUNE_ON = 16, 4096  # The tokens are those of each batch.


class Loop:
    """Runs training. Every worker takes the steps, and the chief validates, logs and saves."""

    @heartbeat("Building the model")
    def __init__(
        self,
        directory: ModelDirectory,
        config: Config,
        cluster: Cluster,
        store: Store,
        plan: AnyPlan,
        valid: list[Pair] | str,
        fine_tuning: FineTuning | None,
    ) -> None:
        self._directory, self._cluster, self._fine_tuning = directory, cluster, fine_tuning
        self._config = training = config.training
        tokenizer = directory.read_tokenizer()
        micro_batches = cluster.micro_batches(training)
        shards = cluster.replicas * micro_batches
        self._feed = Feed(store, plan, tokenizer, shards, bool(training.fixed_shapes))
        self._schedule = Schedule(config, plan.batches_per_epoch)
        self._schedule_before = Schedule(directory.read_config(), plan.batches_per_epoch)
        self._patience = training.patience if valid else None

        with _seeded(training.seed), cluster.strategy.scope():
            policy = POLICIES[training.precision]
            self._model = build_model(config, tokenizer, policy)
            objective = fine_tuning.objective(self._model, config, policy) if fine_tuning else None
            self._step = TrainStep(
                self._model, training, micro_batches, cluster.parallel_micro_batches, objective
            )
        self._checkpoints = Checkpoints(directory)
        self._state = (
            self._checkpoints.restore(self._step.trained, self._step.moments) or RunState()
        )
        if fine_tuning:
            first = (_first_rows(self._feed.batch(n).shards) for n in range(_BATCHES_TO_PRUNE_ON))
            fine_tuning.start(self._model, config, self._state, first, cluster.is_chief)
            fine_tuning.check_teacher(objective)
        self._saved_at = time.monotonic()

        pairs = None
        if valid and not isinstance(valid, str):
            pairs = ValidationSet(valid, tokenizer.languages)
        self._valid = valid if isinstance(valid, str) else pairs
        validator = functools.partial(validator_of, config, tokenizer, valid) if valid else None
        self._selection = CheckpointSelector(directory, validator, pairs)
        self._reporter = Reporter(directory, self._schedule, training.log_every)

    def is_finished(self) -> bool:
        return self._state.finished and self._at_end()

    def run(self) -> Candidate | None:
        """Trains to the end of the run. The chief returns the weights that it has kept."""
        state, chief, kept = self._state, self._cluster.is_chief, None
        state.finished, state.has_moments = False, True
        self._announce()
        if state.step:
            self._warm_up_after_jump()
        with (
            Interruption() as interruption,
            Prefetcher(self._feed, state.step, ahead=self._step.steps_per_call + 8) as batches,
            self._reporter if chief else heartbeat(lambda: f"step {state.step:,}"),
        ):
            while True:
                # The chief's clock and patience, and anyone's signal, hold for all workers.
                state.seconds, ended, signal = self._synchronize(interruption.received)
                if ended or signal:
                    break
                started, programs = time.monotonic(), self._step.programs
                self._advance(batches)
                if self._step.programs > programs:  # Compiling must not use up a time budget.
                    started = time.monotonic()
                if chief:
                    self._validate_or_save_if_due()
                    state.seconds += time.monotonic() - started
            if chief and not signal:
                kept = self._finish()
            elif chief and state.step:
                self._save()
                log.info(f"Saved step {state.step:,}; run the same command again to go on")
            interruption.received = interruption.received or signal
            self._cluster.all_reduce_max(0)  # A worker that left early would bring the chief down.
        self._step.release_memory()
        return kept

    def report_verdict(self, kept: Candidate) -> None:
        if self._fine_tuning:
            self._fine_tuning.report(self._state, self._valid, kept)

    def _announce(self) -> None:
        step, config, schedule = self._state.step, self._config, self._schedule
        size = f"{self._model.count_params():,} parameters"
        if config.lora_rank:
            adapters = sum(math.prod(each.shape) for each in self._step.trained.values())
            size += f", adapted by {adapters:,} in LoRA of rank {config.lora_rank}"
        replicas, cores = self._cluster.replicas, self._cluster.parallel_micro_batches
        where = f"a micro-batch on each of {cores} cores" if cores > 1 else f"{replicas} device(s)"
        ends = [f"step {schedule.steps:,}"] if schedule.steps < math.inf else []
        ends += [f"{duration(schedule.seconds)} of training"] if config.minutes else []
        log.info(
            f"{f'Resuming after step {step:,}' if step else 'Training'}: {size}, "
            f"{config.precision}, {where}{', compiled by XLA' if config.fixed_shapes else ''}; "
            f"until {' or '.join(ends)}, at {schedule.batches_per_epoch:,} steps an epoch"
        )

    def _warm_up_after_jump(self) -> None:
        """Starts a new warm-up if a longer run or new settings would make the rate jump."""
        state, rate = self._state, self._state.rate
        if rate is None:  # Checkpoints before format 4 have none.
            rate = self._schedule_before.rate(state.step, state.seconds)
        [rate] = self._cluster.all_reduce_max(rate * self._cluster.is_chief)
        now, earlier = WarmUp(state.step, state.seconds, rate), state.warm_up
        state.warm_up = self._schedule.warm_up_after_jump(now, earlier)
        if state.warm_up != earlier:
            log.info(
                f"The learning rate would jump from {rate:.2e} to "
                f"{self._schedule.rate(state.step + 1, state.seconds):.2e}, so it will warm up "
                f"again, for at most {self._config.warmup_steps:,} steps"
            )

    def _synchronize(self, signal: int) -> tuple[float, bool, int]:
        chief = self._cluster.is_chief
        agreed = self._cluster.all_reduce_max(
            self._state.seconds * chief, chief and self._at_end(), signal
        )
        return agreed[0], bool(agreed[1]), int(agreed[2])

    def _at_end(self) -> bool:
        state = self._state
        spent = self._schedule.progress(state.step, state.seconds) >= 1
        return spent or state.out_of_patience(self._patience)

    def _advance(self, batches: Prefetcher) -> None:
        """Takes one call's steps, which never run past a log step or a validation step."""
        state, config, started = self._state, self._config, time.monotonic()
        scaled = config.precision == "float16"
        periods = (self._step.steps_per_call, config.log_every, config.validate_every)
        most = int(min(self._schedule.steps - state.step, *(n - state.step % n for n in periods)))
        count = len(taken := batches.take(most))
        steps = range(state.step + 1, state.step + 1 + count)
        rates = [self._schedule.rate(step, state.seconds, state.warm_up) for step in steps]
        metrics = self._step(taken, rates, state.step + 1, state.loss_scale if scaled else 1.0)
        if scaled:
            state.adapt_loss_scale(count, overflows=int(metrics.skipped))
        if metrics.skipped and (not scaled or state.loss_scale < 1):
            raise UserError(
                f"the loss or its gradient became NaN or infinite by step {state.step + count:,}; "
                f"the checkpoints in {self._directory.path} are earlier, so run again with a lower "
                "training.learning_rate or with training.clip_norm=1"
            )
        state.step += count
        if self._cluster.is_chief:
            tokens = sum(int(batch.tokens) for batch in taken)
            seconds = time.monotonic() - started
            self._reporter.report_steps(state, metrics, count, tokens, seconds, rates[-1])

    def _original_share(self) -> float:
        """Returns the run's stored share, which fine-tuning may settle at the first validation."""
        if not self._directory.has(ORIGINAL):
            return 0.0
        return self._directory.read_config().training.original_share or 0.0

    def _trained(self, is_interpolated: bool = True) -> ArrayMapping:
        """Returns what has been trained, and how inference is to combine it with the original."""
        share = self._original_share() if is_interpolated else 0.0
        factors = {ORIGINAL_SHARE: share} if share else {}
        factors |= {LORA_SCALE: self._config.lora_scale} if self._config.lora_rank else {}
        values = lazy_values(self._step.trained)
        return LazyArrays(
            [*values, *factors], lambda x: np.array(factors[x]) if x in factors else values[x]
        )

    def _validate_or_save_if_due(self) -> None:
        if self._state.step % self._config.validate_every == 0:
            self._validate()
            self._save()
        elif time.monotonic() - self._saved_at >= 60 * self._config.checkpoint_minutes:
            self._save()

    def _validate(self) -> None:
        state = self._state
        if self._fine_tuning:
            with self._reporter.activity("Scoring the original model"):
                self._fine_tuning.run_original(state, self._valid)
        with self._reporter.activity(f"Validating step {state.step:,}"):
            result = self._selection.validate(self._trained(), state)
        if result:
            self._reporter.validated(state.step, result)

    def _save(self) -> None:
        """Saves a checkpoint. Until the run ends, the model's weights follow the best one."""
        state, config, trained = self._state, self._config, self._trained()
        is_best = not state.finished and (not state.validations or state.best.step == state.step)
        state.kept_steps = [state.step] if is_best else state.kept_steps
        state.rate = self._schedule.rate(state.step, state.seconds, state.warm_up)
        keep_last = max(config.average_last, config.keep_last or 0)
        with self._reporter.activity(f"Saving step {state.step:,}"):
            self._checkpoints.save(trained, lazy_values(self._step.moments), state, keep_last)
            if is_best:
                self._selection.write_weights(trained)
        self._saved_at = time.monotonic()

    def _finish(self) -> Candidate:
        state, config = self._state, self._config
        if is_early := state.out_of_patience(self._patience):
            since = state.last_improvement
            log.info(f"Stopping early: no better validation score since step {since:,}")
        if not state.validations or state.validations[-1].step != state.step:
            self._save()  # First, so that a failure in validation loses no steps.
            self._validate()
        with self._reporter.activity("Choosing the weights to keep"):
            kept = self._selection.save_final_weights(self._trained(), state, config.average_last)
        if share := self._original_share():
            with self._reporter.activity("Validating without the original's share"):
                self._selection.report_without_original(self._trained(False), state.step, share)
        # The moments are two thirds of a checkpoint. Once the rate has decayed to 0, a longer run
        # warms up again, and that rebuilds them.
        state.has_moments = is_early or not self._fine_tuning or config.schedule != "linear"
        state.finished = True
        self._save()
        return kept


def _first_rows(shards: AnyShard) -> AnyShard:
    """Returns as much of a batch as pruning, which is not compiled, can hold in memory."""
    rows = max(1, _TOKENS_TO_PRUNE_ON // shards.labels.shape[-1])
    return map_arrays(lambda array: array[0, :rows], shards)


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seeds `random`, from which Keras's initialisers draw, and restores its state afterwards."""
    before = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(before)
