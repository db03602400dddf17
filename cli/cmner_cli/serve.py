from pathlib import Path
from typing import Annotated

import typer

from cmner_cli import shared


def serve(
    model: shared.SavedModel = None,
    terms: shared.Terms = None,
    context: shared.WithContext = True,
    rules: shared.Rules = None,
    device: shared.Device = "auto",
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Any but a loopback one needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 picks a free one.")] = 8000,
    token_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Holds the token that callers must send. Default: $CMNER_TOKEN.")
    ] = None,
) -> None:
    """Serve an HTTP API, and a page to paste a note into."""
    from cmner import load, server

    token = server.read_token(token_file)
    server.serve(load(model, terms=terms, context=context, rules=rules or (), device=device), host, port, token)
