"""Joins the commands, and turns faults into one line on standard error."""

import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from cmner.errors import CmnerError

COMMANDS = (
    "extract", "run", "train", "evaluate", "ablate", "ensemble", "distill",
    "context", "patients", "convert", "check", "plugins", "serve",
)  # fmt: skip

# Typer's own tracebacks can show local variables, which hold notes. Plain help also starts faster.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for name in COMMANDS:
    app.command(name)(getattr(import_module(f"cmner_cli.{name}"), name))


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"cmner {version('cmner')}")
        raise typer.Exit


@app.callback()
def _start(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find symptoms, diseases, drugs and operations in Chinese medical records."""
    from cmner_cli.console import messages

    context.with_resource(messages())


def main() -> None:
    # As an exception, a kill unwinds the stack, which removes half-written output.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        app()
    except (CmnerError, OSError) as error:
        from cmner_cli.console import say

        named = isinstance(error, OSError) and error.filename
        say(f"Error: {f'{error.filename}: {error.strerror}' if named else error}", "red")  # type: ignore[union-attr]
        sys.exit(1)
