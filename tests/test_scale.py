"""Workers, resuming, bad input and archives. The Ray engine is in test_scale_ray.py."""

import datetime
import json
import logging
import os
import shutil
import signal
import stat
import subprocess
import sys
import time

import psutil
import pytest

import cmner
from cmner import CmnerError, CmnerWarning
from cmner.batch import BATCH_CHARACTERS
from cmner.formats.writer import FORMATS
from cmner.model import Model
from cmner.scale import engines, job, workspace
from cmner.scale.recipe import Recipe

MARKER = "密语QZX"
TEXT = "无恶心，有头痛。" + MARKER + "一般情况可，" * (BATCH_CHARACTERS // 53)  # nine of these make a chunk


def lines(count, first=0):
    return "".join(json.dumps({"id": f"n{n}", "text": f"{TEXT}{n}"}) + "\n" for n in range(first, first + count))


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def contents(path):
    if path.is_file():
        return path.read_bytes()
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in path.rglob("*") if file.is_file()}


def ids(path):
    return [json.loads(line)["id"] for line in path.read_bytes().splitlines()]


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scale")
    terms = save(folder / "terms.tsv", "恶心\tsymptom\n头痛\tsymptom\n")
    cmner.train(None, "dictionary", terms=str(terms)).save(folder / "model")
    return folder / "model"


@pytest.fixture
def notes(tmp_path):
    return save(tmp_path / "notes.jsonl", lines(40))


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def work(monkeypatch):
    """Lists the notes worked on, and presses Ctrl-C once there are `stop_at` of them. Every job counts as long."""

    class Work(list):
        stop_at = None

    done, process = Work(), Model.process

    def counting(self, batch):
        if done.stop_at is not None and len(done) >= done.stop_at:
            done.stop_at = None
            done.clear()
            raise KeyboardInterrupt
        done.extend(note.id for note in batch)
        return process(self, batch)

    monkeypatch.setattr(Model, "process", counting)
    monkeypatch.setattr(workspace, "LONG_SECONDS", 0)
    return done


def interrupt(work, *arguments, **options):
    work.clear()
    work.stop_at = 18
    with pytest.raises(KeyboardInterrupt):
        cmner.extract_files(*arguments, **options)


def test_workers_keep_the_order_and_warn_once(cli, model, tmp_path):
    notes = save(tmp_path / "notes.jsonl", lines(200))
    site = tmp_path / "site"
    save(site / "noisy-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: noisy\nVersion: 1\n")
    save(site / "noisy-1.dist-info/entry_points.txt", "[cmner.recognizers]\nnoisy = noisy:Noisy\n")
    save(
        site / "noisy.py",
        "import os, time, cmner.errors\n"
        "class Noisy(cmner.Recognizer):\n"
        "    def predict(self, batch):\n"
        "        cmner.errors.warn('mind the gap')\n"
        "        time.sleep(0.5 * (batch[0].id == 'n0'))\n"
        "        return [[cmner.Entity(1, 3, str(os.getppid()))] for note in batch]\n",
    )
    done = cli("extract", notes, "--plugin", "noisy", "--workers", 2, env=os.environ | {"PYTHONPATH": str(site)})
    found = [json.loads(line) for line in done.stdout.splitlines()]
    assert [note["id"] for note in found] == [f"n{n}" for n in range(200)]
    assert found[0]["entities"][0]["assertion"] == "absent"
    assert found[0]["entities"][0]["label"] != str(os.getpid())  # a worker did it, not the command itself
    assert done.stderr.count("mind the gap") == 1


def test_reading_stays_a_bounded_way_ahead(model):
    taken = []
    items = (taken.append(n) or b"%d" % n for n in range(200))
    results = engines.Engine(Recipe(model), "local", 2, None).run(lambda model, item: item, items)
    for number, result in enumerate(results):
        assert result == b"%d" % number
        assert len(taken) - number <= 2 * engines.CHUNKS_AHEAD
    assert number == 199


def test_default_workers(model, tmp_path, monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 4)
    monkeypatch.setattr(engines, "WORKER_MEMORY", 1)
    monkeypatch.setattr(engines, "BYTES_PER_WORKER", 100)

    def chosen(size, **recipe):
        save(tmp_path / "in/a.txt", "x" * size)
        return engines.default_workers(Recipe(**{"model": model} | recipe), [str(tmp_path / "in")])

    assert [chosen(size) for size in (1, 199, 200, 350, 9000)] == [1, 1, 2, 3, 4]
    assert chosen(9000, device="cuda") == 1
    neural = shutil.copytree(model, tmp_path / "neural")
    save(neural / "manifest.json", (model / "manifest.json").read_text().replace('"numpy"', '"torch"'))
    monkeypatch.setattr(engines, "_has_gpu", lambda: True)
    assert [chosen(9000), chosen(9000, model=neural), chosen(9000, model=neural, device="cpu")] == [4, 1, 4]
    monkeypatch.setattr(engines, "WORKER_MEMORY", 1 << 60)
    assert chosen(9000) == 1


def test_one_note_imports_no_engine(model):
    code = f"import cmner, sys; cmner.extract_files([], texts=['头痛'], model={str(model)!r}); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, encoding="utf-8", check=True).stdout
    assert '"symptom"' in printed
    assert not {"loky", "ray", "pyarrow"} & set(printed.split())


@pytest.mark.filterwarnings("ignore::cmner.CmnerWarning")
@pytest.mark.parametrize("format", FORMATS)
def test_a_resumed_job_gives_the_same_bytes(format, model, notes, out, tmp_path, work):
    cmner.write(cmner.load(model).stream(cmner.read(notes)), tmp_path / "plain", format=format)
    interrupt(work, notes, out / "result", to=format, model=model)
    assert names(out) == [".result.progress"]
    assert cmner.extract_files(notes, out / "result", to=format, model=model) == 40
    assert work == [f"n{n}" for n in range(18, 40)]
    assert contents(out / "result") == contents(tmp_path / "plain")
    assert names(out) == ["result"]


def test_a_tables_dates_stay_dates(model, tmp_path):
    import pyarrow.parquet

    table = pyarrow.table({"text": ["头痛"], "seen": [datetime.datetime(2020, 1, 2)]})
    pyarrow.parquet.write_table(table, tmp_path / "notes.parquet")
    cmner.extract_files(tmp_path / "notes.parquet", tmp_path / "out.csv", model=model)
    assert (tmp_path / "out.csv").read_text("utf-8").endswith(",头痛,2020-01-02\n")


@pytest.mark.parametrize("change", ["notes", "model", "terms", "rules", "context", "setting", "columns"])
def test_nothing_is_reused_after_a_change(change, model, notes, out, tmp_path, work):
    terms = save(tmp_path / "terms.tsv", "情况\tone\n")
    rules = save(tmp_path / "rules.toml", "")
    own = shutil.copytree(model, tmp_path / "model")
    options = {"model": own, "terms": terms, "rules": [rules]}
    if change == "setting":
        options = {"plugin": "dictionary", "settings": {"terms": str(terms)}}
    interrupt(work, notes, out / "a.jsonl", **options)
    before = notes.stat()
    if change == "notes":  # the same size and time
        save(notes, notes.read_text().replace('"n0"', '"m0"'))
        os.utime(notes, ns=(before.st_atime_ns, before.st_mtime_ns))
    elif change == "model":
        cmner.train(None, "dictionary", terms=str(terms)).save(own)
    elif change in ("terms", "setting"):
        save(terms, "情况\ttwo\n")
    elif change == "rules":
        save(rules, "# another\n")
    else:
        options |= {"context": False} if change == "context" else {"patient_column": "id"}
    cmner.extract_files(notes, out / "a.jsonl", **options)
    assert len(work) == 40
    cmner.extract_files(notes, out / "b.jsonl", **options)
    assert contents(out / "a.jsonl") == contents(out / "b.jsonl")


@pytest.mark.parametrize(("damage", "redone"), [("cut", 31), ("zeroed", 31), ("index", 31), ("fewer notes", 0)])
def test_progress_that_does_not_fit_is_dropped(damage, redone, model, notes, out, work):
    interrupt(work, notes, out / "a.jsonl", model=model)
    file = out / ".a.jsonl.progress/saved" / ("index" if damage == "index" else "results")
    if damage == "fewer notes":
        save(notes, lines(9))
    else:
        file.write_bytes(file.read_bytes()[:-5] + b"\0" * 5 * (damage == "zeroed"))
    cmner.extract_files(notes, out / "a.jsonl", model=model)
    assert len(work) == redone
    assert ids(out / "a.jsonl") == ids(notes)


def test_a_mistyped_run_spares_the_progress(model, notes, out, work, caplog):
    with caplog.at_level(logging.INFO, "cmner"):
        interrupt(work, notes, out / "a.jsonl", model=model)
    assert f"{out / '.a.jsonl.progress'} is left for resuming" in caplog.text
    with pytest.raises(CmnerError, match="no column 'nope'"):
        cmner.extract_files(notes, out / "a.jsonl", model=model, text_column="nope")
    cmner.extract_files(notes, out / "a.jsonl", model=model)
    assert len(work) == 22


def test_a_short_job_that_fails_leaves_nothing(model, notes, out, work, monkeypatch):
    monkeypatch.setattr(workspace, "LONG_SECONDS", 3600)
    interrupt(work, notes, out / "a.xlsx", model=model)
    assert names(out) == []


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals and modes")
def test_sigkill_and_a_second_run(cli, model, out, tmp_path):
    text, output, scratch = lines(300), save(out / "a.csv", "earlier"), tmp_path / "scratch"
    scratch.mkdir()
    env = os.environ | {"TMPDIR": str(scratch)}
    arguments = ["extract", "--model", str(model), "-o", str(output), "--workers", "2"]
    command = [sys.executable, "-m", "cmner_cli", *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, env=env) as first:
        first.stdin.write(text.encode())  # and the pipe stays open, so the job can't end
        first.stdin.flush()
        index = out / ".a.csv.progress/saved/index"
        wait_for(lambda: index.exists() and index.stat().st_size)
        with pytest.raises(CmnerError, match="another run is writing"):
            cmner.extract_files([], output, texts=["头痛"], model=model)
        workers = psutil.Process(first.pid).children()
        first.send_signal(signal.SIGKILL)
    wait_for(lambda: all(map(gone, workers)))
    assert names(out) == [".a.csv.progress", "a.csv"]
    assert stat.S_IMODE((out / ".a.csv.progress").stat().st_mode) == 0o700
    assert output.read_text() == "earlier"

    assert "notes were done earlier" in cli(*arguments, input=text, env=env).stderr
    cmner.extract_files(save(tmp_path / "notes.jsonl", text), tmp_path / "unbroken.csv", model=model, workers=1)
    assert contents(output) == contents(tmp_path / "unbroken.csv")
    assert (names(out), names(scratch)) == (["a.csv"], [])


def test_an_unreadable_record(cli, model, out, tmp_path):
    notes = save(tmp_path / "notes.jsonl", lines(10) + '{"text": "' + MARKER + "\n" + lines(10, 10))
    save(out / "a.jsonl", "earlier")
    said = cli("extract", notes, "--model", model, "-o", out / "a.jsonl", fails=True).stderr
    assert "notes.jsonl, line 11: broken JSON" in said
    assert f"(20) are in {out / 'a.incomplete.jsonl'}" in said
    assert MARKER not in said
    assert names(out) == ["a.incomplete.jsonl", "a.jsonl"]
    assert ids(out / "a.incomplete.jsonl") == [f"n{n}" for n in range(20)]
    assert (out / "a.jsonl").read_text() == "earlier"


def test_an_unreadable_record_on_standard_output(model, tmp_path, capfd):
    notes = save(tmp_path / "notes.jsonl", lines(1) + '{"text": 5}\n' + lines(1, 1))
    with pytest.raises(CmnerError, match="output is incomplete"), pytest.warns(CmnerWarning, match="line 2"):
        cmner.extract_files(notes, model=model)
    assert [json.loads(line)["id"] for line in capfd.readouterr().out.splitlines()] == ["n0", "n1"]


@pytest.mark.filterwarnings("ignore::cmner.CmnerWarning")
@pytest.mark.parametrize(
    ("text", "message"), [("", "has no notes"), ('{"text": 5}\n' * 3, r"line 1: .* \(and 2 more faults")]
)
def test_input_with_no_good_note_writes_nothing(text, message, model, out, tmp_path):
    save(out / "a.csv", "earlier")
    with pytest.raises(CmnerError, match=message):
        cmner.extract_files(save(tmp_path / "notes.jsonl", text), out / "a.csv", model=model)
    assert contents(out) == {"a.csv": b"earlier"}


def test_a_plugins_exception_quotes_no_note(model, notes, monkeypatch):
    monkeypatch.setattr(Model, "process", lambda self, batch: {}[batch[0].text])
    with pytest.raises(CmnerError, match=r"KeyError at .*test_scale.py") as caught:
        cmner.extract_files(notes, model=model)
    assert MARKER not in str(caught.value)
    assert caught.value.__context__ is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engine": "spark"}, "known ones are: local, ray"),
        ({"address": "127.0.0.1:6379"}, "goes with --engine ray"),
        ({"workers": 0}, "1 or more"),
        ({"plugin": "dictionary"}, "not both"),
        ({"terms": "absent.tsv"}, "absent.tsv"),
        ({"terms": "absent.tsv", "workers": 2}, "absent.tsv"),
        ({"texts": ["\udcff"]}, "not text"),
    ],
)
def test_wrong_options(options, message, model, notes, out):
    with pytest.raises(CmnerError, match=message):
        cmner.extract_files(notes, out / "a.jsonl", model=model, **options)
    assert names(out) == []


def test_wrong_outputs(model, notes, out):
    with pytest.raises(CmnerError, match="would overwrite"):
        cmner.extract_files(notes, notes, model=model)
    with pytest.raises(CmnerError, match="needs one folder of shards"):
        cmner.extract_files(notes, out, model=model)
    assert ids(notes)[-1] == "n39"


def test_ray_needs_its_extra(notes, monkeypatch):
    monkeypatch.setattr(engines, "find_spec", lambda name: None)
    with pytest.raises(CmnerError, match=r"needs the \[ray\] extra"):
        job.extract_files(notes, engine="ray")


@pytest.fixture
def shards(tmp_path):
    for number in range(3):
        save(tmp_path / f"shards/part-{number}.jsonl", lines(9, 9 * number))
    save(tmp_path / "shards/2020/late.csv", "text\n头痛\n无恶心\n")
    return tmp_path / "shards"


def test_an_archive_on_local_workers(model, shards, out):
    assert cmner.extract_files(shards, out / "found", model=model, workers=2) == 29
    cmner.extract_files(shards, out / "all.jsonl", model=model)
    found = contents(out / "found")
    assert sorted(found) == [".cmner", "2020/late.jsonl", "part-0.jsonl", "part-1.jsonl", "part-2.jsonl"]
    assert b"".join(found[name] for name in sorted(found)[1:]) == contents(out / "all.jsonl")
    assert ids(out / "found/2020/late.jsonl") == ["2020/late.csv:1", "2020/late.csv:2"]
    assert names(out) == ["all.jsonl", "found"]


def test_an_archive_resumes_all_but_changed_shards(model, shards, out, work):
    interrupt(work, shards, out / "found", model=model, to="parquet")
    assert names(out) == [".found.progress"]
    save(shards / "part-0.jsonl", lines(1, 99))
    cmner.extract_files(shards, out / "found", model=model, to="parquet")
    assert work == ["n99", *(f"n{n}" for n in range(18, 27))]
    cmner.extract_files(shards, out / "unbroken", model=model, to="parquet")
    assert contents(out / "found") == contents(out / "unbroken")
    assert names(out) == ["found", "unbroken"]


def test_an_archive_with_bad_shards(model, shards, out, work):
    save(shards / "part-1.jsonl", lines(1, 9) + "{broken\n")
    save(shards / "part-3.xlsx", "not a workbook")
    with pytest.raises(CmnerError, match=r"records or files: 2 .*part-1.jsonl, line 2"), pytest.warns(CmnerWarning):
        cmner.extract_files(shards, out / "found", model=model)
    assert names(out) == [".found.progress", "found.incomplete"]
    assert names(out / "found.incomplete") == [".cmner", "2020", "part-0.jsonl", "part-1.jsonl", "part-2.jsonl"]
    assert ids(out / "found.incomplete/part-1.jsonl") == ["n9"]
    save(shards / "part-1.jsonl", lines(2, 9))
    (shards / "part-3.xlsx").unlink()
    work.clear()
    assert cmner.extract_files(shards, out / "found", model=model) == 22
    assert work == ["n9", "n10"]


def test_an_archive_replaces_only_its_own_untouched_output(model, shards, out):
    cmner.extract_files(shards, out / "found", model=model)
    save(shards / "part-0.txt", "头痛")
    cmner.extract_files(shards, out / "found", model=model)
    assert ids(out / "found/part-0.txt.jsonl") == ["part-0"]
    assert not (out / "found/part-0.jsonl").exists()
    save(out / "found/2020/.mine.txt", "keep")
    with pytest.raises(CmnerError, match="didn't write"):
        cmner.extract_files(shards, out / "found", model=model)
    with pytest.raises(CmnerError, match="among the input"):
        cmner.extract_files(shards, shards / "found", model=model)
