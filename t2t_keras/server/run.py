"""Implements `serve`, which loads the models and runs the HTTP server."""

import contextlib
import ipaddress
import os
import signal
import socket
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from t2t_keras.console import log
from t2t_keras.errors import UserError, extra_needed
from t2t_keras.server.batching import Batching
from t2t_keras.server.languages import ServedLanguages
from t2t_keras.server.models import Models, load_directions, offers_of

with extra_needed("server", "serving"):
    import python_multipart  # noqa: F401  Starlette would miss it only when a file arrives.
    import uvicorn

    from t2t_keras.server.admission import Admission
    from t2t_keras.server.origins import OriginPolicy
    from t2t_keras.server.routes import application


def serve(
    models: Models,
    *,
    host: str = "127.0.0.1",
    port: int = 5000,
    max_bytes: int = 2_000_000,
    max_archive_bytes: int = 30_000_000,
    max_requests: int = 128,
    allowed_origins: Sequence[str] = (),
    allowed_hosts: Sequence[str] = (),
    **options: Any,
) -> None:
    """Serves LibreTranslate's API until SIGTERM or Ctrl-C, and finishes open requests.

    If the environment has T2T_API_KEY, each request must give that key as its `api_key`.
    Without a key, requests from other sites' pages, or for unknown host names, get status 403.

    Args:
        models: A model that knows its languages, a mapping from pairs of codes such as
            `("en", "de")` to the model for each, or a list of either. A model is a translator or
            what `load` takes.
        host: The address to listen on. Only this machine can reach the default.
        port: The port to listen on, or 0 for any free one.
        max_bytes: A request of more than this many bytes is refused with status 413.
        max_archive_bytes: The limit for a DOCX, PPTX or EPUB file, if that is more. `max_bytes`
            still limits the text in it.
        max_requests: While this many are in progress, further ones are refused with status 429.
        allowed_origins: Other sites whose pages may call the server, such as
            `https://example.com`, or `*` for all. With a key, the default is all.
        allowed_hosts: Further names by which clients reach the server, such as
            `translate.example.com`, or `*` for all. With a key, the default is all.
        options: The options of `load`.
    """
    offers = offers_of(models)
    if not offers or min(max_bytes, max_requests) < 1:
        raise UserError("give a model, and limits of at least 1")
    admission = Admission(max_bytes, max_requests, os.environ.get("T2T_API_KEY"), max_archive_bytes)
    with contextlib.ExitStack() as held:
        listener = held.enter_context(_bound(host, port))
        default = ["*"] if admission.api_key else []
        policy = OriginPolicy(
            allowed_origins or default, allowed_hosts or default, host, _is_loopback(listener)
        )
        batching = held.enter_context(contextlib.closing(Batching()))
        languages = ServedLanguages(load_directions(offers, batching, **options))
        app = application(languages, batching, admission, policy)
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="off"))
        held.enter_context(_ended_by_sigterm(server))
        listener.listen()
        _announce(listener, admission)
        server.run([listener])


def _bound(host: str, port: int) -> socket.socket:
    """Binds a socket without listening, so that health checks fail until the models are loaded."""
    listener = socket.socket(
        socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP
    )
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except (OSError, OverflowError) as error:
        listener.close()
        cause = getattr(error, "strerror", error)
        raise UserError(
            f"cannot listen on {host}:{port}: {cause}; choose another --host or --port"
        ) from None
    return listener


def _is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def _announce(listener: socket.socket, admission: Admission) -> None:
    host, port = listener.getsockname()[:2]
    if not admission.api_key and not _is_loopback(listener):
        log.warning("anyone who can reach this address can translate; set T2T_API_KEY")
    log.info(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}")


@contextlib.contextmanager
def _ended_by_sigterm(server: uvicorn.Server) -> Iterator[None]:
    """Handles SIGTERM, which uvicorn raises again when it finishes and would kill the process."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, server.handle_exit)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
