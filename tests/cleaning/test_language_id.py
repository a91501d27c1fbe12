import numpy as np
from py3langid import langid

from t2t_keras.cleaning.language_id import classifier, label_of


def test_a_batch_gets_the_probabilities_that_py3langid_gives_each_line():
    texts = ["a dog runs", "Ein Hund rennt, rennt, rennt.", "สุนัขวิ่ง", "狗在跑。", "Пас трчи", "la"]
    reference = langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE, norm_probs=True)
    labels = np.array(classifier().labels)
    for text, row in zip(texts, classifier().probabilities(["", *texts])[1:], strict=True):
        names, expected = zip(*reference.rank(text), strict=True)
        np.testing.assert_allclose([row[labels == x].sum() for x in names], expected, atol=1e-3)


def test_codes_find_their_labels_whatever_their_region():
    codes = ["pt-BR", "deu", "zh-TW", "nb", "sr-Latn", "haw", "hi-Latn"]
    assert list(map(label_of, codes)) == ["pt", "de", "zh", "no", "sr", None, None]
