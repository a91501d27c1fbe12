"""The server's application, called without a process of its own."""

import contextlib
import socket
import threading

import uvicorn
from starlette.testclient import TestClient

from t2t_keras.server.admission import Admission
from t2t_keras.server.batching import Batching
from t2t_keras.server.languages import ServedLanguages
from t2t_keras.server.models import load_directions, offers_of
from t2t_keras.server.origins import OriginPolicy
from t2t_keras.server.routes import application


@contextlib.contextmanager
def _application(models, api_key):
    with contextlib.closing(Batching()) as batching:
        languages = ServedLanguages(load_directions(offers_of(models), batching))
        policy = OriginPolicy([], [], "127.0.0.1", True)
        yield application(languages, batching, Admission(10**6, 8, api_key, 3 * 10**6), policy)


@contextlib.contextmanager
def client_of(*models, api_key=None):
    with _application(models, api_key) as app:
        yield TestClient(app)


@contextlib.contextmanager
def url_of(*models, api_key=None):
    """Serves on a free port of the loopback, from a thread."""
    with _application(models, api_key) as app, socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="off"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


def translated(client, q, source, target, **fields):
    fields |= {"q": q, "source": source, "target": target}
    return client.post("/translate", json=fields).json()


def targets_of(client):
    return {each["code"]: each["targets"] for each in client.get("/languages").json()}
