"""Label Studio's tasks, in full or as JSON-MIN."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from msgspec import Struct, convert

from cmner.document import Entity
from cmner.formats.source import Source
from cmner.formats.spans import Span

KEYS = (
    "label", "labels", "annotations", "completions", "predictions",
    "annotator", "annotation_id", "created_at", "updated_at", "lead_time",
)  # fmt: skip


class _Value(Struct):
    start: int | None = None
    end: int | None = None
    text: Any = None
    labels: list[str] = []


class _Result(Struct):
    value: _Value | None = None
    score: float | None = None


class _Annotation(Struct):
    result: list[_Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False
    updated_at: str | None = None


def _holds_spans(value: Any) -> bool:
    """JSON-MIN keeps them under whatever name the project gave its labels."""
    return isinstance(value, list) and any(isinstance(item, dict) and "start" in item for item in value)


def fields(record: dict[str, Any]) -> dict[str, Any]:
    """The task's data. A note's own id beats the task's number."""
    if not isinstance(record.get("data"), dict):
        return {key: value for key, value in record.items() if not _holds_spans(value)}
    return {"id": record.get("id"), **record["data"]}


def _results(record: dict[str, Any], place: str, source: Source) -> list[_Result]:
    if not isinstance(record.get("data"), dict):
        return [_Result(convert(item, _Value, strict=False)) for item in chain(*filter(_holds_spans, record.values()))]
    made = convert(record.get("annotations") or record.get("completions") or [], list[_Annotation], strict=False)
    if kept := [annotation for annotation in made if not annotation.was_cancelled]:
        if len(kept) > 1:
            source.remarks.add("tasks with several annotations, read by the ground truth or else the latest", place)
        return max(reversed(kept), key=lambda one: (one.ground_truth, one.updated_at or "")).result
    # A full export may list predictions by number alone.
    predictions = convert(record.get("predictions") or [], list[_Annotation | int], strict=False)
    if not made and predictions and isinstance(predictions[-1], _Annotation):
        source.remarks.add("tasks that nobody has annotated, read with their pre-annotations", place)
        return predictions[-1].result
    source.remarks.add("tasks that were skipped or never annotated, read without entities", place)
    return []


def spans(record: dict[str, Any], line: int, source: Source) -> Iterator[Span]:
    for result in _results(record, source.place(line), source):
        value = result.value
        if value and value.labels and value.start is not None and value.end is not None:
            mention = value.text if isinstance(value.text, str) else None
            if mention and len(mention) > value.end - value.start:  # the editor spells a line break out
                mention = mention.replace("\\n", "\n")
            yield from (Span(line, value.start, value.end, label, mention, result.score) for label in value.labels)


def task(data: dict[str, Any], entities: list[Entity]) -> dict[str, Any]:
    """A task with pre-annotations, under the names of Label Studio's own NER template."""
    results = [
        {
            "id": f"e{number}",
            "from_name": "label",
            "to_name": "text",
            "type": "labels",
            "value": {"start": entity.start, "end": entity.end, "text": entity.text, "labels": [entity.label]},
            **({} if entity.score is None else {"score": entity.score}),
        }
        for number, entity in enumerate(entities, 1)
    ]
    return {"data": data, "predictions": [{"model_version": "cmner", "result": results}]}
