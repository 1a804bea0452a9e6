"""System One servers: `POST <base>/v1/systemone`."""

import contextlib
import os
import time
from collections.abc import Sequence
from itertools import groupby
from typing import Any
from urllib.parse import SplitResult, urlsplit

from kevui.decision import Case, Json, Question, as_text
from kevui.errors import KevuiError, Refusal
from kevui.formats import losses
from kevui.formats.values import number, quote
from kevui.layouts.base import Settings
from kevui.models import answers, server_faults
from kevui.models.base import Decision, Model, ModelInfo, Prediction
from kevui.process.progress import Progress
from kevui.storage import jsontext

PREFIXES = ("http://", "https://")
KEYS = "KEVUI_API_KEYS"

_DEFAULT_MODEL = "jev-latest"
"""The hosted service needs a name. Its makers' client sends this one, so the servers that imitate it take it too."""
_ATTEMPTS = 5
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 60
_AT_ONCE = 32
_REQUEST_FAULTS = (400, 413, 422)


class _StateRefused(Refusal):
    """The server turns down the case's state, so asking fewer questions would not help."""


class Server:
    settings = None

    def __init__(self, name: str) -> None:
        address = _address(name)
        path = address.path.rstrip("/").removesuffix("/systemone").removesuffix("/v1")
        self._origin, self._model = _origin(address), address.fragment or _DEFAULT_MODEL
        self._url, self._key = f"{self._origin}{path}/v1/systemone", _key_for(self._origin)
        # The model behind a name such as `latest` can change, so only one with a version or a date is cached.
        identity = f"{self._url}#{self._model}" if self._model[-1].isdigit() else None
        self.info = ModelInfo(name, identity, "server", at_once=_AT_ONCE)
        self._timeout = number(os.environ.get("KEVUI_TIMEOUT")) or 60.0

    def load(self, chosen: Settings, exact: bool, progress: Progress | None) -> Model:
        import httpx

        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {self._key}"} if self._key else {})
        may_proxy = urlsplit(self._origin).hostname not in ("localhost", "127.0.0.1", "::1")
        self._client = httpx.Client(headers=headers, timeout=self._timeout, follow_redirects=False, trust_env=may_proxy)
        return self

    def predict(self, decisions: Sequence[Decision]) -> list[Prediction]:
        runs = (list(run) for _, run in groupby(decisions, lambda decision: id(decision.case)))
        return [answer for run in runs for answer in self._ask(run[0].case, [decision.question for decision in run])]

    def _ask(self, case: Case, names: list[str]) -> list[Prediction]:
        """A request that the server turns down is halved, until it fits or one question is to blame."""
        sent = {name: losses.typed(case.questions[name], None, lambda _: None)[0] for name in names}
        questions = {name: question.typed() for name, question in sent.items()}
        try:
            reply = self._post({"model": self._model, "state": case.state, "questions": questions})
        except Refusal as refusal:
            if len(names) == 1 or isinstance(refusal, _StateRefused):
                return [Prediction(case.id, name, error=str(refusal)) for name in names]
            return self._ask(case, names[: len(names) // 2]) + self._ask(case, names[len(names) // 2 :])
        return [self._read(case, sent[name], reply.get(name)) for name in names]

    def _read(self, case: Case, sent: Question, answer: Json) -> Prediction:
        try:
            if not isinstance(answer, dict):
                raise Refusal("The server's reply has no answer to this question. Check the server.")
            if answer.get("error"):
                said = self._without_key(as_text(answer["error"]))
                raise Refusal(f"The server turns this question down with {quote(said)}.")
            as_sent = list(answers.distribution(sent, answers.weights_in(answer, sent), "The server").values())
            return Prediction(case.id, sent.id, answers.distribution(case.questions[sent.id], as_sent, "The server"))
        except Refusal as refusal:
            return Prediction(case.id, sent.id, error=self._without_key(str(refusal)))

    def _post(self, body: Json) -> dict[str, Json]:
        import httpx

        for attempt in range(_ATTEMPTS):
            wait = _FIRST_WAIT * 2**attempt
            try:
                response = self._client.post(self._url, content=jsontext.dumps(body).encode())
            except httpx.ReadTimeout:
                remedy = "Try again, or allow more seconds with KEVUI_TIMEOUT."
                raise KevuiError(f"{self._origin} did not answer within {self._timeout:g} s. {remedy}") from None
            except httpx.HTTPError:
                fault = "cannot be reached. Check that it runs, and its address"
            else:
                if response.status_code not in (408, 429) and response.status_code < 500:
                    return self._answers(response)
                fault = f"answers HTTP {response.status_code}{self._detail(response)}. Try again later"
                wait = max(wait, server_faults.seconds_to_wait(response))
            if wait > _LONGEST_WAIT or attempt == _ATTEMPTS - 1:
                break
            time.sleep(wait)
        raise KevuiError(f"{self._origin} {fault}.")

    def _answers(self, response: Any) -> dict[str, Json]:
        said = f"{self._origin} answers HTTP {response.status_code}{self._detail(response)}"
        if response.status_code in _REQUEST_FAULTS:
            blamed = server_faults.fields(response)
            if "model" in blamed:
                raise KevuiError(f"{said}. Name a model that it has after the address, as in {self._origin}#MODEL.")
            raise (_StateRefused if "state" in blamed else Refusal)(f"{said}.")
        if response.status_code in (401, 403):
            raise KevuiError(f"{said}. {'Check' if self._key else 'Give'} its key, as {KEYS}={self._origin}=KEY.")
        if response.is_redirect:
            remedy = "Give the final address."
            raise KevuiError(f"{said}, a redirect, which kevui does not follow with a key or a case. {remedy}")
        with contextlib.suppress(ValueError, KeyError, TypeError):
            if response.is_success and isinstance(found := response.json()["answers"], dict):
                return found
        raise KevuiError(f"{said} with no `answers`. Check that it is a System One server.")

    def _detail(self, response: Any) -> str:
        detail = " ".join(self._without_key(server_faults.message(response)).split())[:300].rstrip(".")
        return f" ({detail})" if detail else ""

    def _without_key(self, text: str) -> str:
        """A server may quote the key that it was sent."""
        return text.replace(self._key, "[key]") if self._key else text


def _address(name: str) -> SplitResult:
    with contextlib.suppress(ValueError):
        address = urlsplit(name)
        if address.username is not None or address.query:
            raise KevuiError(
                f"A server's address shows on screens and in logs, so it may hold no key. Put that in {KEYS}."
            )
        if address.hostname and _origin(address):  # This raises ValueError for a bad port.
            return address
    raise KevuiError("That is not a server's address. Write it like http://localhost:8000.")


def _origin(address: SplitResult) -> str:
    is_usual = address.port == {"http": 80, "https": 443}.get(address.scheme)
    return f"{address.scheme}://{address.netloc.rpartition(':')[0] if is_usual else address.netloc}".lower()


def _key_for(origin: str) -> str | None:
    """Each key is bound to one scheme, host and port, and goes nowhere else."""
    for pair in os.environ.get(KEYS, "").split():
        address, _, key = pair.partition("=")
        if not address.startswith(PREFIXES) or not key or not key.isascii():
            raise KevuiError(
                f"{KEYS} must hold ADDRESS=KEY pairs, such as https://example.org=KEY, with spaces between them."
            )
        if _origin(_address(address)) == origin:
            return key
    return None
