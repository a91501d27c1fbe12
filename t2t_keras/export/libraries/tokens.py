"""Names every token id, and works out which tokens another library must put around a text."""

import dataclasses
from collections.abc import Iterable
from functools import cached_property

from t2t_keras.pretrained.vocabularies import spare_piece
from t2t_keras.text.directions import Direction, Language
from t2t_keras.text.subwords.model import WORD_MARK
from t2t_keras.text.tokenizer import Tokenizer


@dataclasses.dataclass(frozen=True)
class Tokens:
    """Describes a tokenizer by the names of its tokens, as other libraries know them."""

    tokenizer: Tokenizer

    @cached_property
    def names(self) -> list[str]:
        """Returns a distinct name for each id: its piece, a language tag or a spare name."""
        own, names = self.tokenizer, dict[int, str]()
        for side in (own.target, own.source):
            names |= {x: side.processor.id_to_piece(n) for x, n in side.piece_of_id.items()}
        for name, ids in (*own.languages.sources, *own.languages.targets):
            if ids:
                names[ids[-1]] = names.get(ids[-1], Direction("", name).tag).lstrip(WORD_MARK)
        first = {name: token for token, name in sorted(names.items(), reverse=True)}
        by_id = {token: name for name, token in first.items()}
        return [by_id.get(token, spare_piece(token)) for token in range(own.vocab_size)]

    def named(self, ids: Iterable[int]) -> list[str]:
        return [self.names[token] for token in ids]

    @cached_property
    def forced_ids(self) -> dict[str, int]:
        """Maps each target language to the token that the decoder must write first, if any."""
        own = self.tokenizer
        examples = own.languages.examples if own.forces_first_token else ()
        return {each.target: own.prefix_for(each)[0] for each in examples}

    @cached_property
    def prefix_side(self) -> str:
        """Returns whether the `source` or the `target` language decides the encoder's prefix."""
        return "source" if any(self.tokenizer.languages.source_names.values()) else "target"

    @cached_property
    def prefixes(self) -> dict[str, list[int]]:
        """Maps each language of `prefix_side` to the ids that the encoder reads before a text."""
        own = self.tokenizer
        languages: tuple[Language, ...] = getattr(own.languages, f"{self.prefix_side}s")
        directions = {
            name: own.languages.examples[0]._replace(**{self.prefix_side: name})
            for name, _ in languages or [Language("")]
        }
        return {name: own.prefix_for(x)[own.forces_first_token :] for name, x in directions.items()}

    @cached_property
    def fixed_prefix(self) -> list[int] | None:
        """Returns the encoder's prefix if it is always the same, and otherwise None."""
        first, *others = self.prefixes.values()
        return first if all(each == first for each in others) else None

    def typed_prefix(self, language: str) -> str:
        """Returns the text that stands for a language's prefix: its tag, or the source prefix."""
        languages = self.tokenizer.languages
        ids = dict(getattr(languages, f"{self.prefix_side}s")).get(language)
        return self.names[ids[-1]] if ids else self.tokenizer.source_prefix
