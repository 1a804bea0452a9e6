"""A stand-in for the hosted System One service. It refuses what that service's published schema refuses."""

import json
from http.server import BaseHTTPRequestHandler
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

Content = str | dict | list
MODELS = ("jev-latest", "jev-1.13.0", "kev-latest")
GOOD = {
    "refund": {"probabilities": {"true": 0.7, "false": 0.29}},
    "team": {"probabilities": {"other": 0.5, "billing": 0.25, "depot": 0.25}},
    "urgency": {"probabilities": {"2": 1, "1": 0, "0": 0}},
}


class Asked(BaseModel):
    instructions: Content | None = None


class Noul(Asked):
    type: Literal["noul"]
    criteria: dict[Literal["true", "false"], Content | None] | None = None


class Choice(Asked):
    type: Literal["choice"]
    criteria: dict[str, Content | None] = Field(max_length=255)


class Score(Asked):
    type: Literal["score"]
    criteria: list[Content] = Field(min_length=1, max_length=10)


class Request(BaseModel):
    model: Literal[MODELS]
    state: Content
    questions: dict[str, Annotated[Noul | Choice | Score, Field(discriminator="type")]] = Field(min_length=1)


class Service(BaseHTTPRequestHandler):
    """A valid request gets the next reply of its server's `script`, else the good answers."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.headers["Authorization"], request))
        status, body, headers = self._reply(request)
        if status is None:
            self.server.over.wait(body)
            return
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def _reply(self, request):
        if self.path != "/v1/systemone":
            return 404, {"detail": "Not Found"}, {}
        try:
            Request.model_validate(request)
        except ValidationError as error:
            faults = [{"loc": ["body", *its["loc"]], "msg": its["msg"], "type": its["type"]} for its in error.errors()]
            return 422, {"detail": faults}, {}
        return self.server.script.pop(0) if self.server.script else (200, {"answers": GOOD}, {})

    def log_message(self, *_):
        pass
