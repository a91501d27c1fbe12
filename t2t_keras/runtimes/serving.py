"""Calls a model in TensorFlow Serving over REST."""

import re
import sys
from typing import Any

import requests
from urllib3.util import Retry

from t2t_keras.backends.predict import OLD_EXPORT, NoSignatureError, Predict
from t2t_keras.errors import ServerError, UserError, one_line

_MODEL_URL = re.compile(r"https?://[^/]+/(.*/)?v1/models/[^/:]+(/(versions|labels)/[^/:]+)?")
_NO_SIGNATURE = re.compile(r'"(translate_with_rules|languages)" not found')
_TOO_MANY_ROWS = re.compile(r"is larger than maximum input batch size ([1-9][0-9]*)")
# Translating twice does no harm, so a POST may be repeated. Serving answers 503 when its queue
# is full, and the proxies in front of it give the others.
_RETRY = Retry(
    total=3,
    backoff_factor=0.25,
    status_forcelist=(429, 502, 503, 504),
    allowed_methods=None,
    raise_on_status=False,
    respect_retry_after_header=False,
)


def serving_predict(url: str, timeout: float) -> Predict:
    url = url.removesuffix("/").removesuffix(":predict")
    shown = re.sub(r"//[^/]*@", "//", url)  # Without any password.
    if not _MODEL_URL.fullmatch(url):
        raise UserError(f"{shown} names no model; write http://HOST:8501/v1/models/NAME")
    if not timeout > 0:
        raise UserError(f"timeout={timeout} should be above 0")
    session = requests.Session()
    session.mount(url, requests.adapters.HTTPAdapter(max_retries=_RETRY))
    most_rows = sys.maxsize  # Serving names its `max_batch_size` when a request is over it.

    def predict(signature: str, inputs: dict[str, list[Any]]) -> dict[str, list[Any]]:
        nonlocal most_rows
        rows = max(map(len, inputs.values()))
        if rows <= most_rows:
            try:
                return post(signature, inputs)
            except ServerError as error:
                if not (found := _TOO_MANY_ROWS.search(str(error))) or int(found[1]) >= rows:
                    raise
                most_rows = int(found[1])
        size = most_rows
        parts = [
            predict(signature, {name: x[start : start + size] for name, x in inputs.items()})
            for start in range(0, rows, size)
        ]
        return {name: [row for part in parts for row in part[name]] for name in parts[0]}

    def post(signature: str, inputs: dict[str, list[Any]]) -> dict[str, list[Any]]:
        body = {"signature_name": signature, "inputs": inputs}
        try:
            response = session.post(f"{url}:predict", json=body, timeout=timeout)
        except requests.RequestException as error:
            raise ServerError(_unreachable(shown, error, timeout)) from None
        return _outputs(shown, response)

    return predict


def _unreachable(url: str, error: BaseException, timeout: float) -> str:
    while error.__context__:
        error = error.__context__
    if isinstance(error, TimeoutError):
        return f"{url} timed out after {timeout:g} seconds; raise --timeout or lower --batch_size"
    return f"cannot reach {url}: {error}; check that Serving is running, with this REST port"


def _outputs(url: str, response: requests.Response) -> dict[str, list[Any]]:
    try:
        answer = dict(response.json())
    except (ValueError, TypeError):
        answer = {}
    outputs = answer.get("outputs")
    if response.ok and isinstance(outputs, dict) and "error" in outputs:
        return outputs
    cause = one_line(answer.get("error") or response.text)
    if _NO_SIGNATURE.search(cause):
        raise NoSignatureError(f"{url}: {OLD_EXPORT}")
    raise ServerError(f"{url} answered {response.status_code}: {cause}")
