"""A stand-in for the Hugging Face Hub on loopback, for the real client to talk to."""

import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

_INFO = re.compile(r"/api/(?:model|dataset)s/([^/]+/[^/]+)(?:/revision/(.+))?")
_FILE = re.compile(r"/(?:datasets/)?([^/]+/[^/]+)/resolve/([^/]+)/(.+)")
_MISLEADING = "Make sure your token has the correct permissions."


@dataclass
class Repo:
    files: dict
    revisions: list = field(default_factory=lambda: ["main"])
    token: str | None = None
    card: dict | None = None

    @property
    def commit(self):
        pinned = [revision for revision in self.revisions if len(revision) == 40]
        return pinned[0] if pinned else hashlib.sha1(b"".join(self.files.values())).hexdigest()


class Hub(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.repos, self.requests = {}, []
        self.flowing = threading.Event()
        """While this is cleared, a file over 5 MB stalls after its first megabyte."""
        self.flowing.set()
        self.env = {"HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}", "HF_HOME": str(home)}
        self.env |= {
            "HF_HUB_CACHE": str(home / "hub"),
            "HF_TOKEN": "",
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

    def stop(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that hangs up is what a cancelled download looks like."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        self.server.requests.append(f"{self.command} {path}")
        match = _INFO.fullmatch(path) or _FILE.fullmatch(path)
        versions = self.server.repos.get(match and match[1], [])
        versions = [r for r in versions if not r.token or self.headers["Authorization"] == f"Bearer {r.token}"]
        if not versions:
            return self._send(403, json.dumps({"error": _MISLEADING}).encode(), {"X-Error-Message": _MISLEADING})
        repo = next((r for r in versions if (match[2] or "main") in [*r.revisions, r.commit]), None)
        if repo is None:
            return self._send(404, b"{}", {"X-Error-Code": "RevisionNotFound"})
        if match.re is _INFO:
            siblings = [{"rfilename": name} for name in repo.files]
            info = {"id": match[1], "sha": repo.commit, "siblings": siblings, "cardData": repo.card}
            return self._send(200, json.dumps(info).encode())
        if match[3] not in repo.files:
            return self._send(404, b"{}", {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": repo.commit})
        content = repo.files[match[3]]
        return self._send(
            200, content, {"ETag": f'"{hashlib.sha256(content).hexdigest()}"', "X-Repo-Commit": repo.commit}
        )

    def do_HEAD(self):
        self.do_GET()

    def _send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), "Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        for start in range(0, len(body) if self.command == "GET" else 0, 10**6):
            self.wfile.write(body[start : start + 10**6])
            if len(body) > 5 * 10**6:
                self.server.flowing.wait(120)

    def log_message(self, *_):
        pass
