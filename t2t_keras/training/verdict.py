"""Words the comparison of a fine-tuned model with its original."""

from collections.abc import Sequence

from t2t_keras.console import log
from t2t_keras.training.validation_set import ValidationSet
from t2t_keras.translation.evaluation import Comparison


def report_on_pairs(pairs: ValidationSet, before: Sequence[str], after: Sequence[str]) -> None:
    """Logs the verdict on each direction, from the two models' translations of the pairs."""
    for direction, found in pairs.compare(after, before).items():
        rows = pairs.rows[direction]
        which = f"{direction} " if len(pairs.rows) > 1 else ""
        subject = f"Verdict: BLEU on your {len(rows):,} {which}validation pairs"
        if any(before[n] for n in rows):
            log.info(f"{subject} is {difference(found)}")
        else:
            log.info(f"{subject} is {found.scores.bleu:.2f}; the original has no {direction}")
        if found.significant and found.scores.bleu < found.baseline.bleu:
            where = f" at {direction}" if which else ""
            log.warning(
                f"fine-tuning made the model worse{where}; keep the original, or check the corpus "
                "and train again with a lower training.learning_rate"
            )


def report_on_text(before: float, after: float) -> None:
    """Logs the verdict on a language model, from the two models' bits per byte."""
    log.info(
        f"Verdict: your validation text takes {before:.3f} bits per byte with the original and "
        f"{after:.3f} after fine-tuning ({after - before:+.3f}), where lower is better"
    )


def difference(found: Comparison) -> str:
    """States both BLEU scores, and the outcome of the paired bootstrap test."""
    old, new = found.baseline.bleu, found.scores.bleu
    outcome = f"significantly {'better' if new > old else 'worse'}"
    return (
        f"{old:.2f} for the original and {new:.2f} after fine-tuning ({new - old:+.2f}), which is "
        f"{outcome if found.significant else 'not a significant difference'}: "
        f"p = {found.p_value:.3f}"
    )
