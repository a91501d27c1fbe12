"""A translator that knows its languages, and shows the direction that each text took."""

from t2t_keras import Translation
from t2t_keras.text.directions import Direction, Language, Languages
from t2t_keras.translation.capabilities import Capabilities
from t2t_keras.translation.results import TranslationResult
from tests.documents.doubles import around

ENGLISH = "My neighbour repairs old bicycles in his garden."
GERMAN = "Mein Nachbar repariert im Garten alte Fahrräder."
FRENCH = "Mon voisin répare de vieux vélos dans son jardin."
RUSSIAN = "Мой сосед чинит старые велосипеды в своём саду."
SIMPLIFIED = "我的邻居正在他的花园里修理几辆旧自行车。"
TRADITIONAL = "我的鄰居正在他的花園裡修理幾輛舊腳踏車。"


def labelling(*directions, among=(), **flags):
    """Appends the direction to each text. `flags` are further fields of each result.

    The model has the `directions`, written as en:de, or every direction `among` some languages.
    """
    pairs = tuple(Direction(*each.split(":")) for each in directions)
    sides = zip(*pairs, strict=True) if pairs else (among, among)
    languages = Languages(*(tuple(map(Language, dict.fromkeys(side))) for side in sides), pairs)

    def engine(texts, request):
        label = ":".join(languages.resolve(request.source_lang, request.target_lang))
        ends = [label, *(f"{label}-{rank}" for rank in range(2, request.n_best + 1))]
        return [
            TranslationResult([Translation(f"{text} {end}", -1.0) for end in ends], **flags)
            for text in texts
        ]

    translator = around(engine)
    engine.capabilities = Capabilities("a test double", languages=lambda: languages)
    return translator
