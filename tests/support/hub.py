"""A stand-in for the Hugging Face Hub on loopback, for the real client to talk to."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

WRITER = "stand-in-writer"
"""The one token that may write."""

_INFO = re.compile(r"/api/(?:model|dataset|space)s/([^/]+/[^/]+)(?:/revision/(.+))?")
_FILE = re.compile(r"/(?:datasets/|spaces/)?([^/]+/[^/]+)/resolve/([^/]+)/(.+)")
_WRITE = re.compile(
    r"/api/(dataset|space)s/([^/]+/[^/]+)/(preupload|commit|settings|hardware|secrets|super-squash)(?:/(.+))?"
)
_LIST = re.compile(r"/api/spaces/([^/]+/[^/]+)/(secrets|commits)(?:/(.+))?")
_ZERO_GPU = "zero-a10g"
_MISLEADING = "Make sure your token has the correct permissions."


@dataclass
class Repo:
    files: dict
    revisions: list = field(default_factory=lambda: ["main"])
    token: str | None = None
    card: dict | None = None
    settings: dict = field(default_factory=dict)
    """`private`, `hardware` and `secrets`. All the versions of a repository share them."""
    header: dict = field(default_factory=dict)
    """What the commit that made this version said."""

    @property
    def reader(self):
        """The token that it takes to see it, if any."""
        return self.token or (WRITER if self.settings.get("private") else None)

    @property
    def commit(self):
        pinned = [revision for revision in self.revisions if len(revision) == 40]
        return pinned[0] if pinned else hashlib.sha1(b"".join(self.files.values())).hexdigest()


@dataclass
class Fault:
    """Befalls the requests whose `METHOD /path` holds `where`. Status 0 hangs up, and None answers as usual."""

    where: str
    status: int | None
    headers: dict = field(default_factory=dict)
    first: object = None
    """Called before the answer, to stall it or to act as another client."""
    lands: bool = False
    """Whether a write takes effect though its answer is a failure."""


class Hub(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.repos, self.requests = {}, []
        self.fault, self.large = None, {}
        self.paying = {"acme"}
        """The accounts with a plan. Any other is a free personal one, which can host two Spaces, on ZeroGPU."""
        self.flowing = threading.Event()
        """While this is cleared, a file over 5 MB stalls after its first megabyte."""
        self.flowing.set()
        self.env = {"HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}", "HF_HOME": str(home)}
        self.env |= {
            "HF_HUB_CACHE": str(home / "hub"),
            "HF_TOKEN": "",
            "HF_HUB_DISABLE_XET": "1",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def add(self, id, files, **options):
        """`files` is a folder, or contents by name."""
        if not isinstance(files, dict):
            files = {
                path.relative_to(files).as_posix(): path.read_bytes() for path in files.rglob("*") if path.is_file()
            }
        self.repos.setdefault(id, []).append(Repo(files, **options))

    def head(self, id, revision="main"):
        return next(repo for repo in self.repos[id] if revision in repo.revisions)

    def commit(self, id, changes, revision="main", header=None, as_pull_request=False):
        """None deletes a file."""
        old = self.head(id, revision)
        files = {name: content for name, content in (old.files | changes).items() if content is not None}
        name = f"refs/pr/{len(self.repos[id])}" if as_pull_request else revision
        commit = hashlib.sha1(f"{id} {old.commit} {len(self.repos[id])}".encode()).hexdigest()
        self.repos[id].insert(0, replace(old, files=files, revisions=[name, commit], header=header or {}))
        return self.repos[id][0]

    def refusal(self, id, hardware):
        """The answer to a request for a Gradio Space on this hardware, unless it is granted."""
        account = id.partition("/")[0]
        others = [self.head(its) for its in self.repos if its.startswith(f"{account}/") and its != id]
        if account in self.paying:
            return None
        if hardware != _ZERO_GPU:
            return 402, {"error": "Hosting Gradio Spaces on this hardware requires a PRO subscription."}
        if sum(repo.settings.get("hardware") == _ZERO_GPU for repo in others) >= 2:
            return 403, {"error": "You have reached your limit of ZeroGPU Spaces."}
        return None

    def serve_this_process(self, monkeypatch):
        """The client reads its environment once, on import. `env` is for other processes."""
        from huggingface_hub import constants

        address = self.env["HF_ENDPOINT"]
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        values = {"ENDPOINT": address, "HUGGINGFACE_CO_URL_TEMPLATE": template, "HF_HUB_DISABLE_XET": True}
        values |= {"HF_HUB_CACHE": self.env["HF_HUB_CACHE"], "HF_TOKEN_PATH": f"{self.env['HF_HOME']}/token"}
        for name, value in values.items():
            monkeypatch.setattr(constants, name, value)
        for name, value in (self.env | {"HF_TOKEN": WRITER}).items():
            monkeypatch.setenv(name, value)
        return self

    def stop(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that hangs up is what a cancelled download looks like."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._handle(self._read)

    def do_POST(self):
        self._handle(self._write)

    def do_PUT(self):
        self._handle(self._write)

    def _handle(self, answer):
        path, fault = unquote(urlsplit(self.path).path), self.server.fault
        self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.requests.append(f"{self.command} {path}")
        if fault is None or fault.where not in f"{self.command} {path}":
            return self._send(*answer(path))
        if fault.first:
            fault.first()
        if fault.status is None:
            return self._send(*answer(path))
        if fault.lands:
            answer(path)
        return self._send(fault.status, b"{}", fault.headers) if fault.status else None

    def _read(self, path):
        if listed := _LIST.fullmatch(path):
            return self._list(*listed.groups())
        match = _INFO.fullmatch(path) or _FILE.fullmatch(path)
        versions = self.server.repos.get(match and match[1], [])
        versions = [r for r in versions if not r.reader or self.headers["Authorization"] == f"Bearer {r.reader}"]
        if not versions and self.headers["Authorization"] == f"Bearer {WRITER}":
            return 404, b"{}", {"X-Error-Code": "RepoNotFound"}
        if not versions:
            return 403, {"error": _MISLEADING}, {"X-Error-Message": _MISLEADING}
        repo = next((r for r in versions if (match[2] or "main") in [*r.revisions, r.commit]), None)
        if repo is None:
            return 404, b"{}", {"X-Error-Code": "RevisionNotFound"}
        if match.re is _INFO:
            siblings = [{"rfilename": name, **_metadata(content)} for name, content in repo.files.items()]
            info = {"id": match[1], "sha": repo.commit, "siblings": siblings, "cardData": repo.card}
            return 200, info | {"private": repo.settings.get("private", False)}
        if match[3] not in repo.files:
            return 404, b"{}", {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": repo.commit}
        content = repo.files[match[3]]
        return 200, content, {"ETag": f'"{hashlib.sha256(content).hexdigest()}"', "X-Repo-Commit": repo.commit}

    def _list(self, id, what, revision):
        if self.headers["Authorization"] != f"Bearer {WRITER}":
            return 401, {}
        if what == "secrets":
            return 200, {name: {"key": name} for name in self.server.head(id).settings.get("secrets", ())}
        about = {"authors": [], "date": "2026-01-01T00:00:00.000Z", "title": "", "message": ""}
        return 200, [{"id": repo.commit, **about} for repo in self.server.repos[id] if revision in repo.revisions]

    def _write(self, path):
        hub, address = self.server, self.server.env["HF_ENDPOINT"]
        if path.startswith("/large/"):
            hub.large[path.removeprefix("/large/")] = self.body
            return 200, {}
        if self.headers["Authorization"] != f"Bearer {WRITER}":
            return 401, {}
        asked, *lines = map(json.loads, self.body.splitlines())
        if path.endswith("/lfs/objects/batch"):
            uploads = [o | {"actions": {"upload": {"href": f"{address}/large/{o['oid']}"}}} for o in asked["objects"]]
            return 200, {"objects": uploads}
        if path == "/api/validate-yaml":
            return 200, {}
        if path == "/api/repos/create":
            id = f"{asked['organization']}/{asked['name']}"
            if asked["type"] == "space" and (refusal := hub.refusal(id, asked.get("hardware"))):
                return refusal
            status = 409 if id in hub.repos else 200
            if status == 200:
                settings = {"private": asked.get("visibility") == "private", "hardware": asked.get("hardware")}
                hub.add(id, {".gitattributes": b"*.parquet filter=lfs"}, settings=settings)
            return status, {"url": f"{address}/{asked['type']}s/{id}"}
        kind, id, action, revision = _WRITE.fullmatch(path).groups()
        if action == "commit":
            return self._commit(f"{address}/{kind}s/{id}", id, revision, asked["value"], lines)
        if action == "preupload":
            return 200, {"files": [_upload_mode(file, hub.head(id, revision).files) for file in asked["files"]]}
        settings = hub.head(id).settings
        if action == "settings":
            settings["private"] = asked["visibility"] == "private"
        elif action == "super-squash":
            hub.repos[id] = [hub.commit(id, {}, revision)]
        elif action == "hardware":
            if refusal := hub.refusal(id, asked["flavor"]):
                return refusal
            settings["hardware"] = asked["flavor"]
        else:
            settings.setdefault("secrets", {})[asked["key"]] = asked["value"]
        return 200, {"stage": "BUILDING"}

    def _commit(self, url, id, revision, header, lines):
        hub, is_request = self.server, "create_pr=1" in self.path
        if not is_request and header.get("parentCommit") not in (None, hub.head(id, revision).commit):
            return 412, {"error": "A commit has happened since. Please refresh and try again."}
        changes = {
            its["path"]: base64.b64decode(its["content"]) if "content" in its else hub.large.get(its.get("oid"))
            for its in (line["value"] for line in lines)
        }
        made = hub.commit(id, changes, revision, header, is_request)
        request = f"{url}/discussions/{made.revisions[0].rpartition('/')[2]}" if is_request else None
        return 200, {"commitUrl": f"{url}/commit/{made.commit}", "commitOid": made.commit, "pullRequestUrl": request}

    def do_HEAD(self):
        self.do_GET()

    def _send(self, status, body, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), "Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        for start in range(0, len(body) if self.command != "HEAD" else 0, 10**6):
            self.wfile.write(body[start : start + 10**6])
            if len(body) > 5 * 10**6:
                self.server.flowing.wait(120)

    def log_message(self, *_):
        pass


def _metadata(content):
    """As on the Hub, a binary file is kept outside git, and its blob is only a pointer."""
    if b"\0" in content[:512]:
        large = {"size": len(content), "sha256": hashlib.sha256(content).hexdigest(), "pointerSize": 130}
        return {"blobId": "0" * 40, "lfs": large}
    return {"blobId": hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()}


def _upload_mode(file, files):
    known = _metadata(files[file["path"]]) if file["path"] in files else {}
    mode = "lfs" if b"\0" in base64.b64decode(file["sample"]) else "regular"
    oid = known["lfs"]["sha256"] if "lfs" in known else known.get("blobId")
    return {"path": file["path"], "uploadMode": mode, "shouldIgnore": False, "oid": oid}
