"""`legal-lt tag --ray`, on a Ray instance that the test starts. The sentences are model-written."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import pytest
from pyarrow import Table

from legal_lt import UserError
from legal_lt.tagging import shards
from legal_lt.tagging.batch import tag_files
from legal_lt.tagging.shards import tag_shards

COMMAND = [sys.executable, "-c", "from legal_lt.cli.main import main; main()"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()


def shard(name, count):
    rows = [{"doc": f"{name} {n // 9}", "text": f"双方于{n}年生育一女。"} for n in range(count)]
    if name.endswith(".parquet"):
        pq.write_table(Table.from_pylist(rows), name)
    else:
        Path(name).write_text("\n".join(map(json.dumps, rows)))


def holder(processes, suffix):
    "The one of `processes` that has a file with this end of a name open."
    for process in processes:
        with suppress(psutil.Error):
            if "Worker" in process.name() and any(file.path.endswith(suffix) for file in process.open_files()):
                return process
    return None


def addresses(processes):
    "Where `processes` listen, and what they are connected to."
    found = set()
    for process in processes:
        with suppress(psutil.Error):
            ends = (each.raddr or each.laddr for each in process.net_connections())
            found |= {ip_address(end.ip.removeprefix("::ffff:")) for end in ends if end}
    return found


def test_a_worker_is_killed(tmp_path):
    pytest.importorskip("ray")
    counts = {"a.jsonl": 30, "b.parquet": 12_000, "c.parquet": 30}
    for name, count in counts.items():
        shard(f"in/{name}", count)
    Path("in/broken.jsonl").write_text("{oops")
    arguments = [*COMMAND, "tag", "in", "--model", "divorce", "--out", "out", "--ray", "local", "--workers", "2"]
    environment = os.environ | {"HOME": str(tmp_path), "OMP_NUM_THREADS": "1"}  # Ray may write into ~/.ray
    with (
        Path("messages").open("w") as messages,
        subprocess.Popen(arguments, stderr=messages, env=environment) as command,
    ):
        job = psutil.Process(command.pid)
        try:
            while not (worker := holder(job.children(recursive=True), ".b.parquet.partial/scores.db")):
                assert command.poll() is None, Path("messages").read_text()
                time.sleep(0.05)
            worker.kill()
            seen = addresses([job, *job.children(recursive=True)])
            servers = [each for each in job.children() if "dashboard.py" in " ".join(each.cmdline())]
            status = command.wait(240)
        finally:
            command.terminate()
    said = Path("messages").read_text()
    assert status == 3 and "broken.jsonl: line 1: not valid JSON" in said and "Traceback" not in said, said
    assert seen and all(address.is_loopback for address in seen) and not servers
    assert sorted(path.name for path in Path("out").iterdir()) == [".legal_lt", "a.parquet", "b.parquet", "c.parquet"]
    assert pq.read_table("out").num_rows == sum(counts.values())
    tag_files("in/b.parquet", "divorce", "b.parquet")
    assert Path("out/b.parquet").read_bytes() == Path("b.parquet").read_bytes()


@pytest.fixture
def without_ray(monkeypatch):
    "The same workers, in this process. Gives the names of the results that are written."
    written = []

    def spread(ray, worker, job, items, workers, gpu):
        yield from map(worker(job), items)

    def counted(source, tagger, out, *rest, **options):
        if Path("stop").exists() and written:
            raise KeyboardInterrupt
        written.append(out.name)
        return tag_files(source, tagger, out, *rest, **options)

    monkeypatch.setattr(shards, "import_ray", lambda address: None)
    monkeypatch.setattr(shards, "connected", contextmanager(lambda *_: (yield)))
    monkeypatch.setattr(shards, "spread", spread)
    monkeypatch.setattr(shards, "tag_files", counted)
    return written


def test_only_unfinished_and_changed_shards_are_tagged(without_ray):
    for name in ("a.parquet", "b.jsonl", "c.jsonl"):
        shard(f"in/{name}", 5)
    Path("in/_SUCCESS").touch()
    Path("stop").touch()
    with pytest.raises(KeyboardInterrupt):
        tag_shards("in", "divorce", "out", "jsonl")
    Path("stop").unlink()
    summary = tag_shards("in", "divorce", "out", "jsonl")
    assert without_ray == ["a.jsonl", "b.jsonl", "c.jsonl"] and (summary.sentences, summary.unreadable) == (15, [])
    shard("in/b.jsonl", 7)
    Path("out/c.jsonl").unlink()
    assert tag_shards("in", "divorce", "out", "jsonl").sentences == 17 and without_ray[3:] == ["b.jsonl", "c.jsonl"]
    Path("in/b.jsonl").write_text("{oops")
    assert len(tag_shards("in", "divorce", "out", "jsonl").unreadable) == 1 and not Path("out/b.jsonl").exists()


def test_a_shard_that_kills_its_workers_is_given_up(without_ray, monkeypatch):
    def retrying(ray, worker, job, items, workers, gpu):
        for item in items:
            for _ in range(10):
                with suppress(MemoryError):
                    yield worker(job)(item)
                    break

    def deadly(source, *rest, **options):
        if source.endswith("a.jsonl"):
            raise MemoryError
        return tag_files(source, *rest, **options)

    for name in ("a", "b"):
        shard(f"in/{name}.jsonl", 5)
    with monkeypatch.context() as patch:
        patch.setattr(shards, "spread", retrying)
        patch.setattr(shards, "tag_files", deadly)
        (failure,) = tag_shards("in", "divorce", "out").unreadable
    assert "3 workers died on it" in failure.cause
    assert tag_shards("in", "divorce", "out").sentences == 10 and without_ray == ["a.parquet"]


def test_two_models_never_share_a_folder(without_ray):
    for name in ("a", "b"):
        shard(f"in/{name}.jsonl", 5)
    tag_shards("in", "divorce", "out")
    Path("out/notes.txt").write_text("mine")
    with pytest.raises(UserError, match="results of another model"):
        tag_shards("in", "loan", "out")
    tag_shards("in/a.jsonl", "loan", "out", overwrite=True)
    assert sorted(path.name for path in Path("out").iterdir()) == [".legal_lt", "a.parquet", "notes.txt"]
    assert "LN1" in pq.read_table("out/a.parquet").to_pylist()[0]["scores"]


def test_a_result_is_not_replaced_by_that_of_a_namesake(without_ray):
    shard("in/a.jsonl", 5)
    shard("a.jsonl", 6)
    tag_shards("in", "divorce", "out")
    with pytest.raises(UserError, match=r"came from .*in/a\.jsonl"):
        tag_shards("a.jsonl", "divorce", "out")


def test_results_of_a_renamed_shard_are_pointed_out(without_ray, caplog):
    shard("in/a.jsonl", 5)
    tag_shards("in", "divorce", "out")
    assert "also holds" not in caplog.text
    Path("in/a.jsonl").rename("in/b.jsonl")
    tag_shards("in", "divorce", "out")
    assert "not in this input: 1, such as a.parquet" in caplog.text and Path("out/a.parquet").exists()


def test_the_folder_s_suffix_chooses_the_format(without_ray):
    shard("in/a.jsonl", 1)
    tag_shards("in", "divorce", "out.jsonl")
    assert without_ray == ["a.jsonl"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_in_another_encoding(without_ray):
    shard(os.fsdecode("in/判决.jsonl".encode("gb18030")), 1)
    with pytest.raises(UserError, match="name must be UTF-8"):
        tag_shards("in", "divorce", "out")


def test_a_reader_s_warning_comes_back(without_ray, caplog):
    Path("in/a.csv").write_text("doc,text\nA,准予离婚。\nB,\n,特此判决。", "utf-8")
    assert tag_shards("in", "divorce", "out").tally.skipped == {"rows without a sentence": 1}
    assert caplog.text.count("no document id") == 2  # the worker's own, and the job's


@pytest.mark.parametrize(
    ("inputs", "out", "format", "message"),
    [
        (["in"], "in/out", None, "lie one in the other"),
        (["in", "other"], "out", None, "would both become a.parquet"),
        (["in"], "other", None, "holds other files"),
        (["in"], "out", "xlsx", "parquet or jsonl"),
        (["in"], "out.csv", None, "parquet or jsonl"),
        (["-"], "out", None, "no such file or folder"),
    ],
)
def test_mistakes(without_ray, inputs, out, format, message):
    Path("other").mkdir()
    shard("in/a.jsonl", 1)
    shard("other/a.parquet", 1)
    with pytest.raises(UserError, match=message):
        tag_shards(inputs, "divorce", out, format, overwrite=True)
    assert not without_ray and Path("other/a.parquet").exists()


def test_without_the_extra(monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    for name in ("ray", "ray.data"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(UserError, match=r'pip install "\.\[ray\]"'):
        tag_shards("in", "divorce", "out")
