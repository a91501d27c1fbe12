"""Loads each model that `serve` is given once, and lists the directions that it serves."""

import collections
import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from t2t_keras.errors import UserError
from t2t_keras.runtimes.loading import load
from t2t_keras.server.batching import Batching
from t2t_keras.server.chain import Leg
from t2t_keras.text.directions import Direction, Languages
from t2t_keras.text.languages import best_match, code_of, standard_tag
from t2t_keras.translation.api import Translator
from t2t_keras.translation.capabilities import Engine
from t2t_keras.translation.options import Request
from t2t_keras.translation.pipeline.stages import Pipeline

Model: TypeAlias = Translator | str | os.PathLike[str]
ByPair: TypeAlias = Mapping[tuple[str, str], Model]
Models: TypeAlias = Model | ByPair | Sequence[Model | ByPair]


class Offer(NamedTuple):
    """Holds a model, and the one direction to serve with it, or None for all that it has."""

    model: Model
    direction: Direction | None


def offers_of(models: Models) -> list[Offer]:
    """Lists the models that `serve` is given, and refuses a bad code before any is loaded."""
    offers: list[Offer] = []
    for given in models if isinstance(models, list | tuple) else [models]:
        for pair, model in given.items() if isinstance(given, Mapping) else [(None, given)]:
            is_pair = isinstance(pair, tuple) and list(map(type, pair)) == [str, str]
            if not isinstance(model, Translator | str | os.PathLike) or not (
                pair is None or is_pair
            ):
                raise UserError(
                    f'{given!r:.60} names no model; give one such as "t5" or {{("en", "de"): "t5"}}'
                )
            offers.append(Offer(model, pair and Direction(*pair)))
    seen = set()
    for direction in filter(None, (offer.direction for offer in offers)):
        if (tags := tuple(map(standard_tag, direction))) in seen:
            raise UserError(f"{':'.join(direction)} has two models; leave one out")
        seen.add(tags)
    return offers


def load_directions(
    offers: list[Offer], batching: Batching, **options: Any
) -> dict[Direction, Leg]:
    """Returns the leg for each pair of codes. A named direction wins, and then the first model."""
    engines: dict[Any, Engine] = {}
    legs: dict[Direction, Leg] = {}
    for model, direction in sorted(offers, key=lambda offer: offer.direction is None):
        key = model if isinstance(model, Translator) else os.path.realpath(model)
        if is_new := key not in engines:
            translator = model if isinstance(model, Translator) else load(model, **options)
            engines[key] = batching.share(translator.engine)
        own = dict(_legs(engines[key], Offer(model, direction)))
        if is_new:
            batching.submit(functools.partial(_warm_up, next(iter(own.values()))), 0).result()
        legs |= {codes: leg for codes, leg in own.items() if codes not in legs}
    return legs


def _legs(engine: Engine, offer: Offer) -> Iterator[tuple[Direction, Leg]]:
    """Yields each pair of codes that `offer` serves with its leg, the model's default first."""
    languages = engine.capabilities.languages()
    name = "MODEL" if isinstance(offer.model, Translator) else os.fspath(offer.model)
    if offer.direction:
        try:
            languages.named(*offer.direction)
        except UserError as error:
            raise UserError(f"{':'.join(offer.direction)}:{name}: {error}") from None
        yield offer.direction, Leg(engine, offer.direction)
    elif languages.sources and languages.targets:
        codes = _codes([*languages.source_names, *languages.target_names])
        for source, target in _directions(languages):
            yield Direction(codes[source], codes[target]), Leg(engine, Direction(source, target))
    else:
        raise UserError(
            f"{name} does not know its languages; name them, as in --model=en:de:{name}"
        )


def _codes(names: list[str]) -> dict[str, str]:
    """Maps a model's names to codes, without a script that is usual and is the model's only one."""
    codes = {name: code_of(name) for name in names}
    forms = collections.Counter(code.partition("-")[0] for code in set(codes.values()))
    for name, code in codes.items():
        language, _, script = code.partition("-")
        if len(script) == 4 and forms[language] == 1 and best_match(language, [code]):
            codes[name] = language
    return codes


def _directions(languages: Languages) -> list[Direction]:
    default = languages.default
    sources = sorted(
        languages.source_names, key=lambda x: (x != default.source, code_of(x) != "en")
    )
    targets = sorted(languages.target_names, key=lambda name: name != default.target)
    pairs = [Direction(x, y) for x in sources for y in targets if languages.has(x, y)]
    # A model that only corrects or summarises one language has no other direction.
    return [pair for pair in pairs if code_of(pair.source) != code_of(pair.target)] or pairs


def _warm_up(leg: Leg) -> None:
    """Raises any error at start-up, and chooses the alignment heads before a request needs them."""
    leg.translate(["1 a"], Request())
    if isinstance(leg.engine, Pipeline):
        leg.translate(["1 <b>a</b> 2"], Request(format="html"))
