"""Who may use a route."""

import re
import secrets
from functools import lru_cache

from fastapi import HTTPException, Request

from stream_nb.service.settings import Settings

_HOST_NAME = re.compile(r"^\[?(.*?)\]?(?::\d+)?$")  # without its brackets and port
_LOOPBACK_NAMES = {"localhost", "127.0.0.1", "::1"}
CHALLENGE = {"WWW-Authenticate": "Bearer"}


class Guard:
    def __init__(self, settings: Settings, *, is_on_loopback: bool) -> None:
        self._token, self._is_on_loopback = settings.token, is_on_loopback
        self._own_names = _LOOPBACK_NAMES | {settings.host.lower()}

    def why_locked(self, request: Request) -> str | None:
        """For a route that changes the model or shows its words."""
        if not self._token:
            return (
                None
                if self._is_on_loopback
                else "off loopback this needs a token: start with STREAM_NB_TOKEN set"
            )
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        # The header's text is its bytes, as Latin-1.
        is_right = secrets.compare_digest(given.strip().encode("latin-1"), self._token.encode())
        return (
            None if is_right and scheme.lower() == "bearer" else "send the token: Authorization: Bearer TOKEN"
        )

    async def private(self, request: Request) -> None:
        if problem := self.why_locked(request):
            raise HTTPException(401, problem, CHALLENGE)
        self.refuse_other_sites(request)

    async def shared(self, request: Request) -> None:
        """For a route that needs the token only if there is one."""
        if self._token:
            await self.private(request)
        self.refuse_other_sites(request)

    def refuse_other_sites(self, request: Request) -> None:
        """A page in the user's browser can reach loopback too, directly or under a name of its own."""
        if self._token:  # which no other site has
            return
        headers = dict(reversed(request.headers.items()))  # the first of each, and quicker to miss
        host, origin = headers.get("host", ""), headers.get("origin")
        is_other_origin = origin is not None and origin.partition("://")[2] != host
        is_embedded = (
            headers.get("sec-fetch-site", "").endswith("-site")
            and headers.get("sec-fetch-dest") != "document"
        )
        is_other_name = self._is_on_loopback and _name_of(host) not in self._own_names
        if is_other_origin or is_embedded or is_other_name:
            raise HTTPException(403, "requests from other sites, or to other host names, are refused")


@lru_cache(16)
def _name_of(host: str) -> str:
    return _HOST_NAME.sub(r"\1", host.lower())
