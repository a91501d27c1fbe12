"""What a run learns from, and by which loss, as it goes on."""

from collections.abc import Iterator

from t2t_keras.config import TrainingConfig
from t2t_keras.data.batches import Batch, Feed
from t2t_keras.models import LanguageModel, Transformer
from t2t_keras.training.loss import CrossEntropy
from t2t_keras.training.step import TrainStep


class Stages:
    """Both directions first, then the wanted one: Ding et al., 2021.

    The source's language tells the model which way to go, so there is no tag. The first stage has
    twice the data and a high rate, and so would gain little for the consistency loss's cost.
    """

    def __init__(
        self,
        model: Transformer | LanguageModel,
        config: TrainingConfig,
        feed: Feed,
        step: TrainStep,
    ) -> None:
        self._model, self._config, self._feed, self._step = model, config, feed, step
        self._current: tuple[bool, Iterator[Batch]] | None = None

    def batches(self, first: int, progress: float) -> Iterator[Batch]:
        """Those from number `first` on, at that share of the run. It sets the step's loss."""
        both_ways = progress < self._config.both_ways
        if not self._current or self._current[0] != both_ways:
            self._current = both_ways, iter(self._feed.dataset(first, both_ways))
            if self._config.both_ways:
                config = self._config.model_copy(update={"consistency": None} if both_ways else {})
                self._step.pursue(CrossEntropy(self._model, config, self._feed.tokenizer.pad_id))
        return self._current[1]
