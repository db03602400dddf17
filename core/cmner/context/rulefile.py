"""What a rule file may hold, and the syntax of its phrases."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal, get_args

import msgspec

from cmner.errors import CmnerError
from cmner.files import StrPath

BUNDLED = Path(__file__).with_name("rules.toml")
MAX_PHRASES = 100_000

# Weakest first: where a cue before an entity and one after it disagree, the later value here wins.
Assertion = Literal["present", "possible", "allergy", "hypothetical", "absent"]
Experiencer = Literal["patient", "family"]
Scope = Literal["item", "clause", "list", "sentence"]


class Meaning(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """What a cue or a section says of the entities under it."""

    assertion: Assertion | None = None
    experiencer: Experiencer | None = None
    labels: list[str] = []
    except_labels: list[str] = []


class Cue(Meaning, kw_only=True):
    phrases: list[str]
    direction: Literal["forward", "backward"] = "forward"
    scope: Scope = "clause"
    reach: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 25

    def __post_init__(self) -> None:
        if (self.assertion is None) == (self.experiencer is None):
            raise ValueError("a cue needs either `assertion` or `experiencer`")


class Stop(msgspec.Struct, forbid_unknown_fields=True):
    phrases: list[str]
    ends: list[Literal[Assertion, Experiencer]] = msgspec.field(default_factory=lambda: list(get_args(Assertion)))


class Section(Meaning, kw_only=True):
    name: str
    headings: list[str] = []
    type: str = ""
    brief: bool = False


class RuleFile(msgspec.Struct, forbid_unknown_fields=True):
    off: list[str] = []
    false_cues: list[str] = []
    fillers: list[str] = []
    joins: list[str] = []
    closers: list[str] = []
    words: dict[str, str] = {}
    stop: list[Stop] = []
    cue: list[Cue] = []
    section: list[Section] = []


def read(path: StrPath) -> str:
    if path is BUNDLED:  # known to be UTF-8, which spares every start the readers' imports
        return BUNDLED.read_text("utf-8")
    from cmner.formats.text import read_text

    return read_text(path)


def parse(text: str) -> RuleFile:
    try:
        return msgspec.convert(tomllib.loads(text), RuleFile)
    except tomllib.TOMLDecodeError as error:
        raise CmnerError(f"not valid TOML: {error}") from None
    except msgspec.ValidationError as error:
        raise CmnerError(f"not a valid rule file: {error}") from None


def choices(pattern: str) -> list[str]:
    # For each open brace: the choices finished before it, and the beginnings of the one that it is part of.
    outer: list[tuple[list[str], list[str]]] = []
    done: list[str] = []
    current = [""]
    for piece in re.split(r"([{}])", pattern):
        if piece == "{":
            outer.append((done, current))
            done, current = [], [""]
        elif piece == "}":
            if not outer:
                raise CmnerError(f"the pattern {pattern!r} has a }} with no {{")
            group = done + current
            done, current = outer.pop()
            if len(done) + len(current) * len(group) > MAX_PHRASES:
                raise CmnerError(f"a pattern stands for more than {MAX_PHRASES:,} phrases")
            current = [head + tail for head in current for tail in group]
        elif piece:
            first, *others = piece.split("|")
            current = [head + first for head in current]
            if others:
                done += current + others[:-1]
                current = others[-1:]
    if outer:
        raise CmnerError(f"the pattern {pattern!r} has a {{ with no }}")
    return done + current
