"""What every request passes through."""

from collections.abc import Container
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cmner.server.access import require_local, require_token
from cmner.server.faults import failure, fault_response

# Inline styles are those of the highlighted page. With no source for images or fonts, they can load nothing.
_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; connect-src 'self'; "
    b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = (
    (b"content-security-policy", _POLICY),
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
)


@dataclass
class Guard:
    """Checks access, adds the safety headers, and keeps exceptions from the web server, which would log them whole."""

    app: ASGIApp
    token: str | None
    #: The paths that need no token.
    public: Container[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        try:
            if self.token is None:
                require_local(Headers(scope=scope))
            elif scope["path"] not in self.public:
                require_token(Headers(scope=scope), self.token)
            return await self.app(scope, receive, send_with_headers)
        except Exception as error:
            response = fault_response(error if isinstance(error, HTTPException) else failure(error))
        await response(scope, receive, send_with_headers)
