"""CRF++ templates in parts, from which every combination of features is put together.

`characters.tpl` is always used. Each feature adds the file of its name, or else `window.tpl`. In those, column 0 is
the character and column 1 that feature.
"""

import re
from collections.abc import Sequence
from importlib.resources import files


def compose(features: Sequence[str]) -> str:
    """A whole template, in which column 0 is the character and the features follow in this order."""
    parts = {file.name: file for file in files(__name__).iterdir()}
    sections = [parts["characters.tpl"].read_text("utf-8")]
    for column, feature in enumerate(features, 1):
        part = parts.get(f"{feature}.tpl", parts["window.tpl"]).read_text("utf-8")
        named = re.sub(r"(?m)^U", f"U{feature}-", part)
        sections.append(named.replace(",1]", f",{column}]"))
    return "\n".join(sections)
