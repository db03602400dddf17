"""Counts the notes done and the records that couldn't be read, and decides from them where the result may go."""

from pathlib import Path

import msgspec

from cmner.errors import CmnerError, warn
from cmner.files import StrPath

# A file read with the wrong columns has a fault on each of its million lines.
SHOWN = 100


class Tally(msgspec.Struct):
    notes: int = 0
    unreadable: int = 0
    #: The first faults, each with its place.
    faults: list[str] = []
    reported: int = 0

    def fault(self, error: CmnerError) -> None:
        self.add(Tally(0, 1, [str(error)]))

    def add(self, other: "Tally") -> None:
        self.notes += other.notes
        self.unreadable += other.unreadable
        self.faults += other.faults[: SHOWN - len(self.faults)]

    def report(self) -> None:
        """Faults wait for the first good note, so that input that is all bad gets one message."""
        if self.notes:
            for fault in self.faults[self.reported :]:
                warn(f"left out: {fault}")
            self.reported = len(self.faults)

    def target(self, output: StrPath) -> Path:
        """Only a whole result takes the output's name."""
        path = Path(output)
        if not self.notes:
            self.check(None)
            if any(path.iterdir()) if path.is_dir() else path.exists() and path.stat().st_size:
                raise CmnerError(f"the input has no notes, so {output} is left as it was")
        return incomplete(path) if self.unreadable else path

    def check(self, output: StrPath | None) -> None:
        """Fails if anything was left out."""
        if not self.unreadable:
            return
        self.report()
        if not self.notes:
            others = f" (and {self.unreadable - 1:,} more faults; no note could be read)" * (self.unreadable > 1)
            raise CmnerError(self.faults[0] + others)
        summary = f"unreadable records or files: {self.unreadable:,} (first: {self.faults[0]}). "
        if output is None:
            raise CmnerError(f"{summary}The output is incomplete; notes in it: {self.notes:,}")
        raise CmnerError(
            f"{summary}{output} was not written; the other notes ({self.notes:,}) are in {incomplete(Path(output))}"
        )


def incomplete(output: Path) -> Path:
    output = output if output.name else output.resolve()
    return output.with_name(f"{output.stem}.incomplete{output.suffix}")
