import pytest

from t2t_keras.translation.engines.saved_model import SavedModelEngine
from t2t_keras.translation.options import Request


def sizes_of_requests(make_engine, texts):
    """Checks that each text comes back in its place, and returns how many each request held."""
    sizes = []

    def echo(signature, inputs):
        rows = inputs["text"]
        sizes.append(len(rows))
        same = {"scores": [0.0], "count": 1, "review": "", "error": ""}
        return {
            "translations": [[x] for x in rows],
            **{k: [v] * len(rows) for k, v in same.items()},
        }

    results = make_engine(echo)(texts, Request())
    assert [each.hypotheses[0].translation for each in results] == texts
    return sorted(sizes)


@pytest.mark.parametrize(
    ("batch_size", "texts", "expected"),
    [
        (64, [], []),
        (64, ["a", "", "bc"], [3]),
        (64, ["a" * 20] * 50 + ["b" * 101] * 10, [10, 50]),
        (64, [f"{n:04}" for n in range(600)], [88, 256, 256]),
        (7, list("abcdefghij"), [3, 7]),
    ],
)
def test_a_local_export_gets_large_calls_of_equal_work(batch_size, texts, expected):
    found = sizes_of_requests(lambda x: SavedModelEngine.in_process(x, batch_size, 2), texts)
    assert found == expected


def test_a_server_gets_full_requests_of_the_batch_size():
    assert sizes_of_requests(lambda x: SavedModelEngine(x, 64), ["a" * 50] * 70) == [6, 64]
