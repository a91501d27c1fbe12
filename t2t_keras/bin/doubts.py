"""The lines that a person should check: a record of each, and a summary of all."""

import collections
import json
from collections.abc import Callable

from t2t_keras.translation.api import Reviewed


class Doubts:
    def __init__(self, write: Callable[[str], None]) -> None:
        self._write, self._reasons = write, collections.Counter[str]()
        self.lines = self.doubtful = 0

    def add(self, source: str, reviewed: Reviewed) -> None:
        """For each line in turn, doubtful or not."""
        self.lines += 1
        if reviewed.reasons:
            self.doubtful += 1
            self._reasons.update(reviewed.reasons)
            record = {"line": self.lines, "reasons": reviewed.reasons, "source": source}
            self._write(
                json.dumps(record | {"translation": reviewed.translation}, ensure_ascii=False)
            )

    def summary(self, path: str | None) -> str:
        head = f"{self.doubtful:,} of {self.lines:,} lines to check"
        reasons = ", ".join(f"{why} {count:,}" for why, count in self._reasons.most_common())
        where = f"see {path}" if path else "--review=FILE lists them"
        return f"{head} ({reasons}); {where}" if self.doubtful else head
