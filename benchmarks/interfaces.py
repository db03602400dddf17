"""Times each command and the Python API, on one note and on many, with the bundled model and the sample notes."""

import argparse
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import cmner
from cmner.sample import sample

COMMANDS = (
    "extract {notes} -o found.jsonl",
    "context found.jsonl -o context.jsonl",
    "patients found.jsonl --min-rows {min_rows} -o patients.parquet",
    "convert found.jsonl -o entities.parquet",
    "evaluate {notes} found.jsonl",
    "check {notes}",
)


def seconds(work, rounds=1):
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def command(line, folder, rounds=1):
    arguments = [Path(sys.executable).with_name("cmner"), *line.split()]
    return seconds(lambda: subprocess.run(arguments, cwd=folder, check=True, capture_output=True), rounds)


def notes(count):
    for number, note in enumerate(islice(cycle(sample()), count)):
        yield cmner.Document(f"{note.text}{number}", str(number), note.type, f"p{number // 20}", entities=note.entities)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--notes", type=int, default=100_000)
count = parser.parse_args().notes
with tempfile.TemporaryDirectory() as folder:
    for line in "--help", "plugins", "extract --text 无恶心，伴头痛":
        print(f"cmner {line}: {command(line, folder, 5):.2f} s", flush=True)
    cmner.write(notes(1), Path(folder, "one.jsonl"))
    cmner.write(notes(count), Path(folder, "many.jsonl"))
    one = [command(line.format(notes="one.jsonl", min_rows=1), folder, 3) for line in COMMANDS]
    for line, short in zip(COMMANDS, one, strict=True):
        long = command(line.format(notes="many.jsonl", min_rows=10), folder)
        print(f"cmner {line.split()[0]}: {short:.2f} s for one note, {long:.1f} s for {count:,}", flush=True)

model, many = cmner.load(), [note.text for note in notes(count)]
model.extract(many[0])
each = seconds(lambda: [model.extract(text) for text in many[:2000]]) / len(many[:2000])
print(f"model.extract: {1000 * each:.2f} ms a note of {sum(map(len, many)) / count:.0f} characters")
print(f"model.stream: {seconds(lambda: sum(1 for _ in model.stream(many))):.1f} s for {count:,}")
part = list(islice(cmner.batch.batches(notes(count)), 20))
recognition = seconds(lambda: [model.recognize(cmner.Batch(batch)) for batch in part], 3)
whole = seconds(lambda: [model.process(cmner.Batch(batch)) for batch in part], 3)
print(f"Context takes {whole / recognition - 1:.2f} of recognition's time")
