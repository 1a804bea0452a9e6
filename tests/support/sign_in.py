"""A stand-in for "Sign in with Hugging Face" on loopback, for Gradio's real OAuth exchange to talk to.

As on the Hub, the ID token is signed, a code is good once, and organisations take the scope `read-memberships`.
`whoami` tells them, and is rate-limited: here to two calls for a token. The Hub does not promise them in the ID token.
"""

import base64
import json
import threading
import time
import uuid
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import httpx
from joserfc import jwt
from joserfc.jwk import RSAKey

CLIENT, SECRET = "the-space", "its-secret"


class SignIn(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.key = f"http://127.0.0.1:{self.server_port}", RSAKey.generate_key(auto_kid=True)
        self.codes, self.tokens, self.asked, self.is_down = {}, {}, Counter(), False
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def env(self, scopes):
        """What a Space with these `hf_oauth_scopes` is started with."""
        oauth = {"OAUTH_CLIENT_ID": CLIENT, "OAUTH_CLIENT_SECRET": SECRET, "OPENID_PROVIDER_URL": self.url}
        space = {"SPACE_ID": "org/name", "SYSTEM": "spaces", "OAUTH_SCOPES": " ".join(["openid", "profile", *scopes])}
        return oauth | space | {"HF_ENDPOINT": self.url, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}

    def session(self, app, name, *orgs, lasts=600, claims_orgs=False):
        """Sign in as a browser would. Returns the headers that later requests need."""
        sent_on = httpx.get(f"{app.url}login/huggingface", trust_env=False)
        asked, code = dict(parse_qsl(urlsplit(sent_on.headers["location"]).query)), uuid.uuid4().hex
        self.codes[code] = asked | {"name": name, "orgs": orgs, "lasts": lasts, "claims_orgs": claims_orgs}
        back = {"code": code, "state": asked["state"]}
        return _cookie(httpx.get(f"{app.url}login/callback", params=back, headers=_cookie(sent_on), trust_env=False))


def _told_orgs(grant):
    return grant["orgs"] if "read-memberships" in grant["scope"].split() else ()


def _cookie(response):
    return {"Cookie": response.headers["set-cookie"].partition(";")[0]}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, token = self.server, self.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.path == "/.well-known/openid-configuration":
            places = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "jwks"}
            return self._send(200, {"issuer": hub.url} | {k: f"{hub.url}/oauth/{v}" for k, v in places.items()})
        if self.path == "/oauth/jwks":
            return self._send(200, {"keys": [hub.key.as_dict(private=False)]})
        if self.path != "/api/whoami-v2":
            return self._send(404, {})
        hub.asked[token] += 1
        if token not in hub.tokens or hub.is_down or hub.asked[token] > 2:
            return self._send(401 if token not in hub.tokens else 503 if hub.is_down else 429, {})
        grant = hub.tokens[token]
        listed = [{"type": "org", "name": org, "fullname": "Not its name"} for org in _told_orgs(grant)]
        return self._send(200, {"type": "user", "name": grant["name"], "orgs": listed})

    def do_POST(self):
        hub, form = self.server, dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        is_client = self.headers["Authorization"] == f"Basic {base64.b64encode(f'{CLIENT}:{SECRET}'.encode()).decode()}"
        grant = hub.codes.pop(form.get("code"), None)
        if not is_client or grant is None or form.get("redirect_uri") != grant["redirect_uri"]:
            return self._send(400, {"error": "invalid_grant"})
        token, now = f"hf_oauth_{uuid.uuid4().hex}", int(time.time())
        hub.tokens[token] = grant
        claims = {"iss": hub.url, "aud": CLIENT, "sub": uuid.uuid4().hex, "iat": now, "exp": now + 600}
        claims |= {"nonce": grant["nonce"], "preferred_username": grant["name"]}
        if grant["claims_orgs"]:
            claims["orgs"] = [{"preferred_username": org, "name": "Not its name"} for org in _told_orgs(grant)]
        signed = jwt.encode({"alg": "RS256", "kid": hub.key.kid}, claims, hub.key)
        given = {"access_token": token, "token_type": "bearer", "id_token": signed, "scope": grant["scope"]}
        return self._send(200, given | {"expires_in": grant["lasts"]})

    def _send(self, status, value):
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
