"""Large inputs: flat memory, and a job that is killed. The sentences are model-written."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from legal_lt import Tagger, UserError
from legal_lt.data.inputs import read_documents
from legal_lt.data.tables import data_documents
from legal_lt.tagging import score_cache, stream
from legal_lt.tagging.batch import tag_files
from legal_lt.tagging.folder.manifest import find_model

INPUTS = Path(__file__).parents[1] / "inputs"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs SIGKILL and /proc")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(name, count, doc=lambda n: n % 7):
    lines = (json.dumps({"doc": doc(n), "text": f"双方于{n}年生育一女" + "。" * (n % 5)}) for n in range(count))
    Path(name).write_text("\n".join(lines))
    return name


def python(code, *arguments):
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, encoding="utf-8")


KILLED = """
import os, signal, sys
from legal_lt.cli.main import main
from legal_lt.tagging.score_cache import ScoreCache

put, chunks = ScoreCache.put, []
def put_and_count(score_cache, key, scores):
    chunks.append(len(scores))
    if str(len(chunks)) == last:  # in the middle of a write
        score_cache.db.execute("REPLACE INTO scores VALUES (?, ?)", [key, bytes(5 << 20)])
        os.kill(os.getpid(), signal.SIGKILL)
    put(score_cache, key, scores)
    print(len(scores))
ScoreCache.put, last = put_and_count, sys.argv.pop()
main()
"""


def test_a_killed_job_goes_on_and_gives_the_same_bytes(tmp_path):
    command = "tag", rows("in.jsonl", 2 * stream.CHUNK + 600), "--model", "divorce", "--out", "out.jsonl"
    assert python(KILLED, *command, 2).returncode == -signal.SIGKILL
    assert sorted(path.name for path in tmp_path.iterdir()) == [".out.jsonl.partial", "in.jsonl"]
    again = python(KILLED, *command, "never")
    assert again.returncode == 0 and "Going on with the unfinished job" in again.stderr
    assert again.stdout.split() == [str(stream.CHUNK), "600"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl", "out.jsonl"]
    tag_files("in.jsonl", "divorce", "whole.jsonl")
    assert Path("out.jsonl").read_bytes() == Path("whole.jsonl").read_bytes()


@pytest.fixture
def cut_short(monkeypatch):
    "Makes chunks small. Its function stops a job at the third, and gives the keys of those scored before and after."
    monkeypatch.setattr(stream, "CHUNK", 16)
    monkeypatch.setattr(score_cache, "WORTH_KEEPING", 1)
    put = score_cache.ScoreCache.put

    def run(*arguments):
        scored, stop = [], 2

        def counted(self, key, scores):
            if len(scored) == stop:
                raise KeyboardInterrupt
            put(self, key, scores)
            scored.append(key)

        monkeypatch.setattr(score_cache.ScoreCache, "put", counted)
        with pytest.raises(KeyboardInterrupt):
            tag_files(*arguments)
        before, scored, stop = scored, [], None
        return before, scored

    return run


@pytest.mark.parametrize("format", ["cail", "csv", "xlsx", "html", "parquet"])
def test_every_format_resumes(cut_short, format):
    inputs = [rows("in.jsonl", 40), INPUTS / "judgment.txt"]
    before, after = cut_short(inputs, "divorce", "out", format)
    summary = tag_files(inputs, "divorce", "out", format)
    assert after and not set(before) & set(after)
    assert tag_files(inputs, "divorce", "whole", format) == summary
    assert Path("out").read_bytes() == Path("whole").read_bytes()


@pytest.mark.parametrize("change", ["text", "files", "memory"])
def test_nothing_of_another_input_or_model_is_used(cut_short, change):
    model = shutil.copytree(find_model("labor"), "model")  # it has as many labels as loan
    model = Tagger.load(model) if change == "memory" else model
    _, after = cut_short(rows("in.jsonl", 48), model, "out.jsonl")
    if change == "text":  # in the second chunk, with the file's size and date kept
        status = Path("in.jsonl").stat()
        Path("in.jsonl").write_text(Path("in.jsonl").read_text().replace("e20\\", "e99\\"))
        os.utime("in.jsonl", ns=(status.st_atime_ns, status.st_mtime_ns))
    elif change == "files":
        for name in ("model.safetensors", "model.onnx"):
            shutil.copy(find_model("loan") / name, model)
    else:
        model.network = Tagger.load("loan").network
    tag_files("in.jsonl", model, "out.jsonl")
    assert len(after) == (2 if change == "text" else 3)
    tag_files("in.jsonl", model, "whole.jsonl")
    assert Path("out.jsonl").read_bytes() == Path("whole.jsonl").read_bytes()


def test_a_damaged_score_cache_is_named():
    Path(".out.jsonl.partial").mkdir()
    Path(".out.jsonl.partial/scores.db").write_text("not a database" * 100)
    with pytest.raises(UserError, match=r"delete .*\.out\.jsonl\.partial and start again"):
        tag_files(INPUTS / "judgment.txt", "divorce", "out.jsonl")


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl/inside.jsonl"])
def test_an_output_that_is_a_link_to_itself(name):
    Path("out.jsonl").symlink_to("out.jsonl")
    with pytest.raises(UserError, match="cannot be written"):
        tag_files(INPUTS / "judgment.txt", "divorce", name)


@pytest.mark.parametrize(("format", "table"), [("jsonl", None), ("cail", None), ("csv", "cases")])
def test_a_document_in_parts_is_written_as_one(monkeypatch, caplog, format, table):
    whole = tag_files(rows("in.jsonl", 20, doc=lambda n: n // 12), "divorce", "whole", format, table=table)
    monkeypatch.setattr(data_documents, "PART_SENTENCES", 4)
    assert tag_files("in.jsonl", "divorce", "parts", format, table=table) == whole
    assert Path("parts").read_bytes() == Path("whole").read_bytes() and "stand apart" not in caplog.text


@pytest.mark.parametrize("size", [1, 16])
def test_sentences_are_numbered_on_across_chunks(monkeypatch, size):
    monkeypatch.setattr(stream, "CHUNK", size)
    inputs, model = [rows("in.jsonl", 21), INPUTS / "judgment.txt", "in.jsonl"], Tagger.load("divorce")
    tag_files(inputs, model, "out.jsonl")
    expected = [record for tagged in model.tag_all(read_documents(inputs)) for record in tagged]
    assert list(map(json.loads, Path("out.jsonl").read_bytes().splitlines())) == expected
    assert [record["index"] for record in expected if record["doc"] == "3"] == list(range(6))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-8", "gb18030"])
def test_a_file_of_over_a_megabyte_in_any_encoding(encoding):
    Path("in.csv").write_text("\ufeffdoc,text\n" + f"A,{'准予离婚。' * 400}\n" * 300, encoding)
    (document,) = read_documents("in.csv")
    assert [sentence.text for sentence in document.sentences] == ["准予离婚。" * 400] * 300


def test_a_parquet_date_out_of_range_is_named():
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    pq.write_table(pa.table({"text": ["准予离婚。"], "when": pa.array([16 * 10**11], pa.timestamp("s"))}), "in.parquet")
    with pytest.raises(UserError, match=r"in\.parquet: a value, most likely a date"):
        tag_files("in.parquet", "divorce", "out.jsonl")


def test_an_output_whose_name_is_too_long():
    with pytest.raises(UserError, match=r"^x+\.jsonl cannot be written"):
        tag_files(INPUTS / "judgment.txt", "divorce", "x" * 255 + ".jsonl")


PEAK = """
import re, sys
import numpy as np
from legal_lt.tagging.batch import tag_files
from legal_lt.tagging.engine import Engine
from legal_lt.tagging.tagger import Tagger

Engine.logits = lambda self, chunks: (np.full((len(each.first), 23), -3, np.float32) for each in chunks)
tagger = Tagger.load("divorce")
for source in sys.argv[2:]:
    tag_files(source, tagger, sys.argv[1], overwrite=True)
    print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def large(kind, count):
    name = f"{count}.{kind}"
    if kind == "folder":
        Path(name).mkdir()
        for n in range(count // 100):
            Path(name, f"{n}.txt").write_text("准予离婚。" * 100, "utf-8")
    elif kind == "json":
        Path(name).write_text((json.dumps([{"sentence": "准予离婚。", "labels": []}] * 20) + "\n") * (count // 20))
    elif kind == "csv":
        Path(name).write_text("doc,text\n" + "one id for all,准予离婚。\n" * count, "utf-8")
    else:
        Path(name).write_text('{"text": "准予离婚。"}\n' * count, "utf-8")
    return name


@pytest.mark.parametrize("kind", ["jsonl", "json", "csv", "folder"])
def test_memory_on_ten_times_the_input(kind):
    "With a stand-in for the network, whose memory goes by the chunk."
    done = python(PEAK, "out.jsonl", large(kind, 12_000), large(kind, 120_000))
    assert done.returncode == 0, done.stderr
    small, big = np.array(done.stdout.split(), float)
    print(f"{kind}: {small / 1024:.0f} MiB, and {big / small:.2f} times that on ten times the input")
    assert big < 1.15 * small


def test_one_judgment_imports_nothing_heavy():
    code = "import sys; from legal_lt.cli.main import app; app(standalone_mode=False); print(*sys.modules)"
    done = python(code, "tag", INPUTS / "judgment.txt", "--model", "divorce", "--out", "out.jsonl")
    loaded = set(done.stdout.split())
    heavy = {"torch", "transformers", "pandas", "pyarrow", "jinja2", "rich", "python_calamine", "xlsxwriter", "ray"}
    heavy |= {"scipy"}
    assert "onnxruntime" in loaded and not loaded & heavy
