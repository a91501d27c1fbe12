"""A second try for a doubtful sentence, without its quotation marks and its stop."""

import dataclasses
from typing import Any

import tensorflow as tf

from t2t_keras.text.graph import review
from t2t_keras.text.graph.patterns import chosen, contains
from t2t_keras.text.graph.sentences import edges
from t2t_keras.translation.graph.plain import Answers, Translate, while_any, width_of
from t2t_keras.translation.options import SearchOptions
from t2t_keras.translation.retrying import HAS_STOP, OUTER_MARKS


@dataclasses.dataclass(frozen=True)
class Retrying:
    plain: Translate

    def __call__(self, sentences: tf.Tensor, tags: tf.Tensor, options: SearchOptions) -> Any:
        """Both tries are turns of one loop, so that the graph holds `plain` once."""
        before, cores, after = edges(sentences, *OUTER_MARKS)

        def turn(number: tf.Tensor, state: tuple[tf.Tensor, Answers]) -> Any:
            (is_asked, earlier), is_first = state, number < 1
            texts = tf.where(is_asked, tf.where(is_first, sentences, cores), "")
            found = self.plain(texts, tags, options)
            reasons = found.reasons + review.of_text(texts, found.translations[:, 0])
            is_doubtful = tf.reduce_any(reasons > 0, 1) | tf.equal(found.translations[:, 0], texts)
            bare = tf.strings.regex_replace(after, r"\.", "")
            ends = tf.where(contains(found.translations, HAS_STOP), bare[:, None], after[:, None])
            marked = found._replace(translations=before[:, None] + found.translations + ends)
            answers = chosen(is_first & is_asked, found, chosen(is_doubtful, earlier, marked))
            return number + 1, (is_first & is_doubtful & tf.not_equal(cores, sentences), answers)

        is_asked, shape = tf.not_equal(sentences, ""), [tf.size(sentences), width_of(options)]
        nothing = Answers(tf.fill(shape, ""), tf.zeros(shape), 0 * review.reasons(cut=is_asked))
        return while_any(lambda state: state[0], turn, (is_asked, nothing))[1]
