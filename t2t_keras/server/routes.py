"""Implements the routes of LibreTranslate 1.9, with its formats of replies and errors."""

import asyncio
import contextlib
import dataclasses
import re
from collections.abc import Iterator
from concurrent.futures import Future
from importlib import resources
from typing import Any, TypeVar
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from t2t_keras.documents.run import ARCHIVES, FORMATS, Document
from t2t_keras.documents.segments import plain_text
from t2t_keras.errors import UserError
from t2t_keras.server import errors
from t2t_keras.server.admission import Admission
from t2t_keras.server.batching import Batching
from t2t_keras.server.chain import Chain
from t2t_keras.server.downloads import Downloads
from t2t_keras.server.languages import ServedLanguages
from t2t_keras.server.origins import OriginPolicy
from t2t_keras.text.detection import Detected, detect
from t2t_keras.text.directions import Direction
from t2t_keras.text.inputs import check_texts
from t2t_keras.translation import options
from t2t_keras.translation.api import Translator
from t2t_keras.translation.auto_source import AUTO, Source, translate_by_source
from t2t_keras.translation.results import TranslationResult
from t2t_keras.translation.review_log import Doubt, as_record

_MOST_ALTERNATIVES, _LEAST_BEAM = 10, 4
_MOST_DETECTIONS = 3
_WINDOW = 512  # A list is masked this many texts at a time, so that it can be dropped in between.
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'",
    "Cache-Control": "no-cache",  # The page's files must all come from one version.
}
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_Result = TypeVar("_Result")


def application(
    languages: ServedLanguages, batching: Batching, admission: Admission, policy: OriginPolicy
) -> Starlette:
    api = _Api(languages, batching, admission, Downloads())
    routes = [
        *_page_routes(),
        *(
            Route(path, _constant(JSONResponse, body), methods=["GET", "POST"])
            for path, body in api.constant_replies()
        ),
        Route("/detect", api.detect, methods=["POST"]),
        Route("/translate", api.translate, methods=["POST"]),
        Route("/translate_file", api.translate_file, methods=["POST"]),
        Route("/download_file/{key}", api.download_file),
    ]
    return Starlette(
        routes=routes, middleware=policy.middleware(), exception_handlers=errors.HANDLERS
    )


def _page_routes() -> Iterator[Route]:
    for file in resources.files(__package__).joinpath("page").iterdir():
        if kind := _MEDIA_TYPES.get(file.name.rpartition(".")[2]):
            reply = _constant(Response, file.read_bytes(), media_type=kind, headers=_PAGE_HEADERS)
            yield Route("/" if kind == "text/html" else f"/page/{file.name}", reply)


def _constant(kind: type[Response], body: Any, **options: Any) -> Any:
    async def reply(request: Request) -> Response:
        return kind(body, **options)

    return reply


@dataclasses.dataclass(frozen=True)
class _Api:
    languages: ServedLanguages
    batching: Batching
    admission: Admission
    downloads: Downloads

    def constant_replies(self) -> list[tuple[str, Any]]:
        """Returns the paths whose replies never change, each with its reply."""
        names = {each["code"]: each["name"] for each in self.languages.listed}
        first = zip(("source", "target"), self.languages.default, strict=True)
        settings = {
            **dict.fromkeys(("apiKeys", "keyRequired"), bool(self.admission.api_key)),
            **{"charLimit": -1, "frontendTimeout": 500, "suggestions": False},
            **{"filesTranslation": True, "supportedFilesFormat": list(FORMATS)},
            "archiveFormats": list(ARCHIVES),
            "maxBytes": self.admission.max_bytes,
            "maxArchiveBytes": self.admission.max_archive_bytes,
            "language": {side: {"code": code, "name": names[code]} for side, code in first},
        }
        return [
            ("/health", {"status": "ok"}),
            ("/languages", self.languages.listed),
            ("/frontend/settings", settings),
        ]

    async def detect(self, request: Request) -> Response:
        async with self.admission.fields_of(request) as fields:
            text = "\n".join(_texts(fields))
            work = self.batching.submit(lambda: detect(text, self.languages.codes), len(text))
            found = await _unless_client_leaves(request, work)
        # Clients read the first entry without checking that there is one.
        found = found[:_MOST_DETECTIONS] or [Detected(self.languages.default.source, 0.0)]
        return JSONResponse(list(map(_detection, found)))

    async def translate(self, request: Request) -> Response:
        async with self.admission.fields_of(request) as fields:
            texts, (source, target) = _texts(fields), self._direction(fields)
            more = _alternatives(fields)
            if (format := fields.get("format") or "text") not in ("text", "html"):
                raise UserError(f"{format!s:.40} format is not supported")
            search: Any = (
                {"n_best": more + 1, "beam_size": max(more + 1, _LEAST_BEAM)} if more else {}
            )
            asked = options.Request(format=format, **search)

            def translate_from(language: str, own: list[str]) -> list[TranslationResult]:
                translator = Translator(self.languages.chain(language, target))
                windows = (own[at : at + _WINDOW] for at in range(0, len(own), _WINDOW))
                return [each for window in windows for each in translator.run(window, asked)]

            def translated() -> tuple[list[Source], list[TranslationResult]]:
                sources = self.languages.sources_of(texts, source, target)
                return sources, translate_by_source(translate_from, texts, sources)

            work = self.batching.submit(translated, sum(map(len, texts)) + len(texts))
            sources, results = await _unless_client_leaves(request, work)
        reply: dict[str, list[Any]] = {
            "translatedText": [x.hypotheses[0].translation for x in results],
            **self._languages_used(source, target, sources),
        }
        if more:
            reply["alternatives"] = list(map(_other_hypotheses, results))
        if fields.get("review") in (True, "true"):
            reviewed = list(map(TranslationResult.to_reviewed, results, texts))
            reply["review"] = [each.reasons for each in reviewed]
            reply["messages"] = [each.messages for each in reviewed]
        return JSONResponse(_single(reply) if isinstance(fields["q"], str) else reply)

    async def translate_file(self, request: Request) -> Response:
        async with self.admission.fields_of(request, may_hold_archive=True) as fields:
            file, (source, target) = _required(fields, "file", UploadFile), self._direction(fields)
            name = re.sub(r"[^\w.\-]+", "_", re.split(r"[/\\]", file.filename or "")[-1])[-100:]
            content, encoding = await file.read(), str(fields.get("encoding") or "utf-8")
            if not (is_archive := name.lower().endswith(ARCHIVES)):
                self.admission.check_text_size(len(content))

            def translated() -> tuple[Source, list[Doubt], Document]:
                document = Document(name, content, encoding, target)
                text = "\n".join(plain_text(each.pieces) for each in document.segments)
                self.admission.check_text_size(len(text))
                [found] = self.languages.sources_of([text], source, target)
                chain = Chain() if found.is_target else self.languages.chain(found.language, target)
                doubts = document.translate(Translator(chain), lambda done: None)
                return found, doubts, document

            with self.admission.archive_slot() if is_archive else contextlib.nullcontext():
                work = self.batching.submit(translated, len(content))
                found, doubts, document = await _unless_client_leaves(request, work)
        key = self.downloads.add(name, document.written())
        url = request.url_for("download_file", key=quote(key))
        reply = {"translatedFileUrl": str(url)} | _single(
            self._languages_used(source, target, [found])
        )
        if fields.get("review") == "true":
            reply["review"] = list(map(as_record, doubts))
            reply["warnings"] = list(map(errors.without_flags, dict.fromkeys(document.warnings)))
        return JSONResponse(reply)

    async def download_file(self, request: Request) -> Response:
        key = request.path_params["key"]
        if (content := self.downloads.get(key)) is None:
            raise HTTPException(404, "Invalid filename, or one that has expired")
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(key.partition('.')[2])}",
            "X-Content-Type-Options": "nosniff",
        }
        return Response(content, headers=headers, media_type="application/octet-stream")

    def _direction(self, fields: dict[str, Any]) -> Direction:
        return self.languages.direction(*(_required(fields, x, str) for x in ("source", "target")))

    def _languages_used(
        self, source: str, target: str, sources: list[Source]
    ) -> dict[str, list[Any]]:
        """Returns the fields of a reply that name each text's detected and pivot languages."""
        used: dict[str, list[Any]] = {}
        if source == AUTO:
            used["detectedLanguage"] = list(map(_detection, sources))
        languages = [each.language for each in sources]
        pivots = {x: self.languages.chain(x, target).pivot for x in set(languages)}
        if any(pivots.values()):
            used["pivotLanguage"] = [pivots[language] for language in languages]
        return used


def _single(reply: dict[str, list[Any]]) -> dict[str, Any]:
    """Converts the reply for a list of one text to the reply for that text."""
    return {name: values[0] for name, values in reply.items()}


def _detection(found: Detected | Source) -> dict[str, Any]:
    return {"confidence": round(100 * found.confidence, 1), "language": found.language}


def _texts(fields: dict[str, Any]) -> list[str]:
    q = _required(fields, "q", str | list)
    return check_texts([q] if isinstance(q, str) else q)


def _required(fields: dict[str, Any], name: str, kind: Any) -> Any:
    if not fields.get(name):
        raise UserError(f"Invalid request: missing {name} parameter")
    if not isinstance(fields[name], kind):
        raise UserError(f"Invalid request: {name} parameter is of the wrong type")
    return fields[name]


def _alternatives(fields: dict[str, Any]) -> int:
    try:
        count = max(0, int(fields.get("alternatives") or 0))
    except (ValueError, TypeError, OverflowError):
        raise UserError("Invalid request: alternatives parameter is not a number") from None
    if count > _MOST_ALTERNATIVES:
        raise UserError(f"Invalid request: alternatives parameter must be <= {_MOST_ALTERNATIVES}")
    return count


def _other_hypotheses(result: TranslationResult) -> list[str]:
    return list(dict.fromkeys(each.translation for each in result.hypotheses))[1:]


async def _unless_client_leaves(request: Request, work: Future[_Result]) -> _Result:
    """Awaits `work`, or cancels it if the client disconnects.

    Once the body is read, the only message left to receive is the disconnection.
    """
    result = asyncio.wrap_future(work)
    gone: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([result, gone], return_when=asyncio.FIRST_COMPLETED)
        if not result.done():
            raise ClientDisconnect
        return result.result()
    finally:
        result.cancel()
        gone.cancel()
