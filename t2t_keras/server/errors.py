"""Turns errors into replies, whose messages speak of a request's fields instead of flags."""

import re

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from t2t_keras.errors import ServerError, UserError

# Maps a flag that the library's messages name to the request's field, and to the words for it.
_FLAGS = {
    "--encoding": ("encoding", "encoding"),
    "--target_lang": ("target", "target language"),
    "--source_lang": ("source", "source language"),
}


class InvalidKeyError(HTTPException):
    def __init__(self) -> None:
        super().__init__(403, "Invalid API key")


def without_flags(message: str) -> str:
    """Rewords a message for a client of the server, who cannot give command-line flags."""
    for flag, (_, words) in _FLAGS.items():
        message = message.replace(f" with {flag}", "").replace(f" a {flag}", f" a {words}")
        message = message.replace(f" {flag}", f" the {words}")
    message = re.sub(r",? or export with a larger --max_bytes", "", message)
    message = message.replace("export with a larger --max_bytes", "send it in parts")
    return message.encode(errors="replace").decode()


async def _reply(request: Request, error: Exception) -> Response:
    """Returns the error's message, and the `field` that would remedy it, if there is one."""
    if isinstance(error, HTTPException):
        named = {"field": "api_key"} if isinstance(error, InvalidKeyError) else {}
        return JSONResponse({"error": error.detail, **named}, error.status_code, error.headers)
    if not isinstance(error, UserError):
        return JSONResponse({"error": "Cannot translate text"}, 500)
    field = next((field for flag, (field, _) in _FLAGS.items() if flag in str(error)), None)
    named = {"field": field} if field else {}
    status = 502 if isinstance(error, ServerError) else 400
    return JSONResponse({"error": without_flags(str(error)), **named}, status)


HANDLERS = dict.fromkeys((HTTPException, UserError, ClientDisconnect, Exception), _reply)
