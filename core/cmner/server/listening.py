"""Puts the application on a port."""

import errno
import gc
import socket

import uvicorn

from cmner.errors import CmnerError, log, warn
from cmner.model import Model
from cmner.server.access import TOKEN_VARIABLE, is_loopback
from cmner.server.app import create_app

SHUTDOWN_SECONDS = 10
_WARM_UP = "现病史：患者3天前出现头痛、发热，无恶心，CT示肺炎可能，予阿莫西林治疗后好转。家族史：母亲有高血压。"


def serve(model: Model, host: str = "127.0.0.1", port: int = 8000, token: str | None = None) -> None:
    """Serves until it is interrupted. Port 0 picks a free one."""
    if not is_loopback(host):
        if token is None:
            raise CmnerError(f"other machines could reach {host!r}, so set {TOKEN_VARIABLE} or give --token-file")
        warn("notes and the token travel unencrypted; on a shared network, put an HTTPS proxy in front")
    config = uvicorn.Config(
        create_app(model, token),
        access_log=False,  # a URL may hold a note
        log_config=None,
        log_level="error",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    model.extract(_WARM_UP)  # compiles loops and loads tables, which no caller should wait for
    gc.freeze()  # or each full collection walks the whole model, and holds up every request
    with _listen(host, port) as listener:
        log.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, listener.getsockname()[1])
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    """uvicorn could bind, but on failure it exits with no exception to catch."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CmnerError(f"port {port} on {host} is in use; choose another with --port") from None
        raise CmnerError(f"can't listen on {host}, port {port}: {error.strerror}") from None
    # asyncio doesn't set this on a socket that it is given, and then each answer waits for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
