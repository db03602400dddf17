from typing import Annotated

import typer

from cmner_cli.console import show_table


def plugins(name: Annotated[str | None, typer.Argument(help="A plugin whose options to show.")] = None) -> None:
    """List the installed plugins and features, or one plugin's options."""
    from cmner import options, registry

    if name is None:
        for title, group in (("Plugins", registry.RECOGNIZERS), ("Features", registry.FEATURES)):
            show_table(title, ["Name", "Package", "Summary"], registry.listing(group), text_columns=3)
    elif name in registry.installed(registry.FEATURES) and name not in registry.installed(registry.RECOGNIZERS):
        rows = [row for row in registry.listing(registry.FEATURES) if row.name == name]
        show_table("Feature", ["Name", "Package", "Summary"], rows, text_columns=3)
    else:
        defaults = options.describe(registry.recognizer(name).configure({}))
        show_table(f"Options of {name}, for --set", ["Option", "Default", "Meaning"], defaults, text_columns=3)
