"""The server's application, called without a socket."""

import contextlib

from starlette.testclient import TestClient

from t2t_keras.server.admission import Admission
from t2t_keras.server.batching import Batching
from t2t_keras.server.languages import ServedLanguages
from t2t_keras.server.models import load_directions, offers_of
from t2t_keras.server.origins import OriginPolicy
from t2t_keras.server.routes import application


@contextlib.contextmanager
def client_of(*models, api_key=None):
    with contextlib.closing(Batching()) as batching:
        languages = ServedLanguages(load_directions(offers_of(models), batching))
        policy = OriginPolicy([], [], "127.0.0.1", True)
        yield TestClient(application(languages, batching, Admission(10**6, 8, api_key), policy))


def translated(client, q, source, target, **fields):
    fields |= {"q": q, "source": source, "target": target}
    return client.post("/translate", json=fields).json()


def targets_of(client):
    return {each["code"]: each["targets"] for each in client.get("/languages").json()}
