"""Times each reader and writer, and checks that the streaming ones stream. The notes are made up here.

python benchmarks/formats.py [speed] [memory] [terms]
"""

import argparse
import csv
import gc
import json
import random
import re
import subprocess
import sys
import tempfile
import time
import warnings
from collections import deque
from itertools import cycle, islice
from pathlib import Path

from cmner import Document, Entity, read, write

CLAUSES = [
    ("患者3月前无明显诱因出现", "头痛", "symptom"),
    ("休息后稍有缓解，不伴", "恶心呕吐", "symptom"),
    ("为求进一步诊治，查MRI示", "垂体瘤", "disease"),
    ("血压控制可，长期规律口服", "硝苯地平", "medication"),
    ("2019年于当地医院全麻下行", "胆囊切除术", "surgery"),
]
CORPORA = ("jsonl", "ccks2019", "doccano", "cmeee", "label-studio", "conll", "brat")
RESULTS = ("csv", "parquet", "xlsx", "html")


def notes(count, clauses):
    """A thousand notes in turn, with an entity in each clause of about 17 characters."""
    chance, made = random.Random(0), []
    for number in range(1000):
        text, entities = "", []
        for lead, term, label in chance.choices(CLAUSES, k=clauses):
            text += lead + term + "。"
            entities.append(Entity(len(text) - 1 - len(term), len(text) - 1, label, score=0.9, assertion="present"))
        made.append((text, f"P{number}", entities))
    for number, (text, patient, entities) in enumerate(islice(cycle(made), count)):
        yield Document(text, f"n{number}", patient=patient, entities=entities)


def save_plain(documents, path, format):
    """Notes as a hospital exports them."""
    header, rows = ("id", "patient", "text"), ((note.id, note.patient, note.text) for note in documents)
    if format == "text":
        path.mkdir()
        for name, _, text in rows:
            (path / f"{name}.txt").write_text(text, "utf-8")
    elif format in ("csv", "lines"):
        with path.open("w", encoding="gb18030", newline="") as file:
            csv.writer(file).writerows([header, *rows] if format == "csv" else (row[2:] for row in rows))
    elif format == "parquet":  # as pandas saves it, in one row group
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.table(list(zip(*rows, strict=True)), header), path, use_dictionary=False)
    else:
        from cmner.formats.tables import write_table

        write_table(path, header, rows, format=format)


def seconds(work, *arguments, **options):
    started = time.process_time()
    work(*arguments, **options)
    return time.process_time() - started


def drain(path, **options):
    deque(read(path, **options), 0)


def speed(folder, count=3000):
    documents = list(notes(count, 20))
    characters = sum(len(note.text) for note in documents)
    records = [note.to_dict() for note in documents]
    lines = [json.dumps(record, ensure_ascii=False) for record in records]
    baselines = {
        "read": seconds(lambda: deque(map(json.loads, lines), 0)),
        "write": seconds(lambda: deque((json.dumps(record, ensure_ascii=False) for record in records), 0)),
    }

    gc.freeze()  # or the collector would walk these notes again and again, at the readers' cost

    def show(verb, name, taken):
        print(f"{verb:5} {name:22} {characters / taken / 1e6:6.1f}M characters/s {taken / baselines[verb]:6.1f}x")

    print(f"{count:,} notes, {characters:,} characters, {20 * count:,} entities")
    for verb, taken in baselines.items():
        show(verb, "Python's json", taken)
    for format in CORPORA + RESULTS:
        write(documents[:5], folder / format, format=format)  # imports aren't timed
        show("write", format, seconds(write, documents, folder / format, format=format))
    drain(folder / "conll")
    for format in CORPORA:
        show("read", format, seconds(drain, folder / format))
    show("read", "jsonl, no annotations", seconds(drain, folder / "jsonl", annotations=False))
    show("read", "brat, encoding given", seconds(drain, folder / "brat", encoding="utf-8"))
    for format in "csv", "parquet", "xlsx", "lines", "text":
        save_plain(documents, path := folder / f"plain-{format}", format)
        next(read(path, format=format))
        show("read", format, seconds(drain, path, format=format))
    show("read", "text, encoding given", seconds(drain, path, encoding="utf-8"))


def peak(code):
    """Megabytes, in a process of its own. Linux only: `ru_maxrss` would count what this process had."""
    script = f"import cmner, collections; {code}; print(open('/proc/self/status').read())"
    status = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


def memory(folder, counts=(50_000, 500_000)):
    peaks = {}
    for count in counts:
        for format in "lines", "csv", "parquet":
            save_plain(notes(count, 5), folder / format, format)
            code = f"collections.deque(cmner.read({str(folder / format)!r}, format={format!r}), 0)"
            peaks.setdefault(f"read {format}", []).append(peak(code))
        # Files are read one by one, so all that can grow is the listing, which is whole once a note is out.
        (files := folder / f"files-{count}").mkdir()
        for number in range(count):
            (files / f"note-{number}.txt").write_bytes(b"" if number else "头痛三天，无发热。".encode())
        peaks.setdefault("list a folder", []).append(peak(f"next(cmner.read({str(files)!r}))"))
        write(notes(count, 2), source := folder / "in.jsonl")
        for format in "jsonl", "csv", "parquet":
            code = f"cmner.write(cmner.read({str(source)!r}), {str(folder / 'out')!r}, format={format!r})"
            peaks.setdefault(f"jsonl to {format}", []).append(peak(code))
    for name, (few, many) in peaks.items():
        print(f"{name:18} {few:5.0f} MB on {counts[0]:,} notes {many:5.0f} MB on {counts[1]:,} {many / few:5.2f}x")


def terms(folder, count=500_000):
    from cmner.formats.termfile import read_terms

    chance, characters = random.Random(0), [chr(0x4E00 + 7 * index) for index in range(2500)]
    lines = (f"{''.join(chance.choices(characters, k=6))}\tdisease\t标准名\tC{n}\n" for n in range(count))
    (path := folder / "terms.tsv").write_text("".join(lines), "utf-8")
    with path.open(encoding="utf-8", newline="") as file:
        baseline = seconds(list, csv.reader(file, delimiter="\t"))
    taken = seconds(read_terms, path)
    print(f"{count:,} terms: {taken:.1f} s, {taken / baseline:.1f}x the time of listing the rows with Python's csv")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, memory, terms)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all if none")
    warnings.simplefilter("ignore")
    for name in parser.parse_args().parts or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
