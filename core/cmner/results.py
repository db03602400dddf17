"""What a comparison of models leaves behind, for tables and reports."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from cmner.document import Document
from cmner.evaluation import Evaluation, evaluate


@dataclass
class Result:
    """One model's predictions for the test notes, in their order. Only the first three are known of a file."""

    name: str
    gold: list[Document]
    predicted: list[Document]
    plugin: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    training_seconds: float | None = None
    characters_per_second: float | None = None
    #: Dev F1 by epoch, as `{"epoch": 1, "f1": 0.8}`.
    history: list[dict[str, float]] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    #: The subset that this row of an ablation stands for.
    features: tuple[str, ...] | None = None

    @cached_property
    def evaluation(self) -> Evaluation:
        return evaluate(self.gold, self.predicted)

    def to_dict(self) -> dict[str, Any]:
        """Its entry in `--json` and `results.json`. It holds no note text."""
        facts = ("plugin", "options", "features", "training_seconds", "characters_per_second", "history", "versions")
        return {"name": self.name, **self.evaluation.to_dict(), **{fact: getattr(self, fact) for fact in facts}}


@dataclass
class Comparison:
    """Results on the same test notes. The first is the baseline."""

    results: list[Result]
    train: list[Document] = field(default_factory=list)
    dev: list[Document] = field(default_factory=list)
    seed: int = 0
    #: In cross-validation, the fold of each test note: it was tagged by a model trained on the other folds.
    folds: list[int] | None = None
    #: Ablated features that have one value in the whole corpus.
    constant_features: list[str] = field(default_factory=list)
    #: What a reader must know, such as leaks between splits. No note text.
    remarks: list[str] = field(default_factory=list)

    @property
    def test(self) -> list[Document]:
        return self.results[0].gold

    def to_dict(self) -> dict[str, Any]:
        return {"results": [result.to_dict() for result in self.results]}
