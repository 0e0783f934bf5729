"""Tokens for SASL's OAUTHBEARER."""

import base64
import json
import threading
import time
import urllib.parse
import urllib.request
from collections.abc import Callable
from pathlib import Path

from stream_nb.errors import InputError, UnavailableError

Tokens = Callable[[], tuple[str, float]]  # gives one, and the time until which it may be used

_FILE_SECONDS = 30
_USUAL_SECONDS = 300


def tokens_in(path: Path) -> Tokens:
    return lambda: (path.read_text("utf-8-sig").strip(), time.time() + _FILE_SECONDS)


class ClientCredentials:
    """RFC 6749's grant of that name. A token is shared until half its life has passed."""

    def __init__(self, url: str, client_id: str, secret: str, scope: str | None) -> None:
        parts = urllib.parse.urlsplit(url)
        if parts.scheme != "https" and (parts.scheme, parts.hostname) not in (
            ("http", "localhost"),
            ("http", "127.0.0.1"),
        ):
            raise InputError("--oauth-url must begin with https://, since the secret is sent to it")
        form = urllib.parse.urlencode(
            {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
        )
        pair = ":".join(map(urllib.parse.quote_plus, (client_id, secret)))
        self._request = urllib.request.Request(url, form.encode())
        self._request.add_unredirected_header(
            "Authorization", f"Basic {base64.b64encode(pair.encode()).decode()}"
        )
        self._lock, self._token, self._renew_at, self._expires_at = threading.Lock(), "", 0.0, 0.0

    def __call__(self) -> tuple[str, float]:
        with self._lock:
            if (now := time.time()) >= self._renew_at:
                try:
                    with urllib.request.urlopen(self._request, timeout=4) as answer:
                        grant = json.load(answer)
                    self._token, seconds = (
                        str(grant["access_token"]),
                        float(grant.get("expires_in", _USUAL_SECONDS)),
                    )
                except (OSError, ValueError, LookupError, TypeError) as error:
                    raise UnavailableError(f"--oauth-url gave no token: {error}") from None
                self._renew_at, self._expires_at = now + seconds / 2, now + seconds
            return self._token, self._expires_at
