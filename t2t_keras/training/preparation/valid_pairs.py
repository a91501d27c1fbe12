"""Reads, holds out and stores a translator's validation pairs."""

from collections.abc import Iterable, Iterator, Sequence

from t2t_keras.cleaning.screening import Screening
from t2t_keras.config import Corpus
from t2t_keras.data.corpus import (
    DirectedCorpus,
    Pair,
    Pairs,
    corpora_in,
    direction_of,
    name_of,
    read_pairs,
)
from t2t_keras.data.mixture import Sampled
from t2t_keras.data.validation_split import choose_validation_pairs
from t2t_keras.errors import DamagedFileError, NoPairsError, UserError
from t2t_keras.files import storage
from t2t_keras.files.formats import DATA
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.text.directions import Direction, Languages
from t2t_keras.text.sentences import normalize

VALID_FILES = (f"{DATA}/valid.source", f"{DATA}/valid.target")


def validation_pairs(data: Pairs | Iterable[Corpus] | Iterable[Pair]) -> list[Pair]:
    """Returns the normalised pairs of every corpus in `data`, without the blank ones."""
    found: list[Pair] = []
    for corpus in corpora_in(data):
        pairs = [(normalize(source), normalize(target)) for source, target in read_pairs(corpus)]
        if not any(map(all, pairs)):
            raise NoPairsError(name_of(corpus))
        found += filter(all, pairs)
    return found


def hold_out(corpora: Sequence[Sampled], screenings: Sequence[Screening]) -> list[DirectedCorpus]:
    """Chooses clean validation pairs from the first corpus of each direction."""
    firsts: dict[Direction, tuple[Sampled, Screening]] = {}
    for each, screening in zip(corpora, screenings, strict=True):
        firsts.setdefault(each.corpus.direction, (each, screening))
    return [
        DirectedCorpus(
            choose_validation_pairs(each.sample, each.size, screening.clean_pairs(), len(firsts)),
            direction,
        )
        for direction, (each, screening) in firsts.items()
    ]


def write_valid_pairs(
    directory: ModelDirectory, languages: Languages, corpora: Iterable[DirectedCorpus]
) -> None:
    """Stores the pairs. If the model reads language tags, each source begins with its own."""
    pairs = [pair for corpus in corpora for pair in _tagged(corpus, languages)]
    for side, name in enumerate(VALID_FILES):
        storage.write_bytes(directory / name, "".join(f"{pair[side]}\n" for pair in pairs).encode())


def read_valid_pairs(directory: ModelDirectory) -> list[Pair]:
    files = [storage.read_bytes(directory / name) for name in VALID_FILES]
    try:
        return list(zip(*(content.decode().splitlines() for content in files), strict=True))
    except ValueError:
        raise DamagedFileError(f"{directory / VALID_FILES[0]} or .target") from None


def _tagged(corpus: DirectedCorpus, languages: Languages) -> Iterator[Pair]:
    try:
        asked = languages.named(*direction_of(corpus))
        for source, target in corpus:
            direction, text = languages.direction_of(source, asked)
            yield f"{direction.tag} {text}" if languages.reads_tags else text, target
    except UserError as error:
        cause = str(error).replace("--target_lang", "the corpus a target_lang")
        raise UserError(f"in the validation data, {cause}") from None
