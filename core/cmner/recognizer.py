"""The interface of every way to find entities."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from cmner.batch import Batch
from cmner.document import Document, Entity


@dataclass(frozen=True)
class NoOptions:
    pass


class Recognizer(ABC):
    """Register a subclass under the entry-point group `cmner.recognizers`. A rule-based one needs only `predict`."""

    Options: ClassVar[type] = NoOptions
    needs_training: ClassVar[bool] = False
    #: If set, `fit` gets held-out notes even when the user gave none.
    needs_dev: ClassVar[bool] = False
    #: Distributions whose versions the manifest records.
    libraries: ClassVar[tuple[str, ...]] = ()

    def __init__(self, options: Any, device: str = "auto") -> None:
        self.options = options
        self.device = device
        #: The labels that it can give, where it knows them; otherwise those of the training notes are recorded.
        self.labels: list[str] = []
        #: JSON facts about training, kept in the manifest. Reports plot `history`, a list of `{epoch, f1}`.
        self.details: dict[str, Any] = {}

    @classmethod
    def configure(cls, values: Mapping[str, Any], device: str = "auto") -> Any:
        """The options for the values that the user set. Override it to add presets."""
        return cls.Options(**values)

    def fit(self, train: Sequence[Document], dev: Sequence[Document]) -> None:  # noqa: B027
        """Learns from `train`, which is empty when a rule-based plugin is used as it is. `dev` may guide choices."""

    @abstractmethod
    def predict(self, batch: Batch) -> list[list[Entity]]:
        """The entities of each note. A note's result must not depend on the others, nor on entities it already has."""

    def propose(self, batch: Batch) -> list[list[Entity]]:
        """For ensembles: also the spans that it passed over, each scored by its probability. They may overlap."""
        return self.predict(batch)

    def save(self, folder: Path) -> None:  # noqa: B027
        """Writes all that `load` needs into an empty folder. No pickles."""

    def load(self, folder: Path) -> None:  # noqa: B027
        """Reads what `save` wrote. The options, labels and details are already set, and the checksums verified."""
