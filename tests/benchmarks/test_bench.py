"""The benchmarks against the peers, and their page, on tiny stand-ins."""

import json
import sys

import numpy as np
import pytest
import torch
import transformers
from test_results import outputs, texts
from tiny import few
from typer.testing import CliRunner

from legal_lt import UserError
from legal_lt.benchmarks import bench as benchmarks
from legal_lt.benchmarks import commands, peer_tagging, peer_training
from legal_lt.benchmarks import tagging as tagging_benchmark
from legal_lt.benchmarks.everyday import everyday
from legal_lt.benchmarks.export import exported
from legal_lt.benchmarks.training import fast_training
from legal_lt.benchmarks.workload import JUDGMENT, made_judgments, write_lines
from legal_lt.cli.main import app
from legal_lt.models.hardware import Hardware
from legal_lt.study.reporting.speed_tables import duration
from legal_lt.tagging.batch import tag_files

pytestmark = pytest.mark.usefixtures("on_cpu")
SHORT = {"epochs": 1, "settings": {"sampler.min_steps": 0, "refit": False}}


@pytest.fixture
def run(tmp_path, monkeypatch):
    "Run a benchmark at a tiny size. Returns its record, and the cells of the page that is drawn from it."

    def recorded(name, benchmark, *given, **options):
        monkeypatch.setitem(benchmarks.BENCHMARKS, name, lambda hardware: benchmark(hardware, *given, **options))
        record = json.loads(benchmarks.bench(name, tmp_path / "results").read_text())
        return record, [text for shown in outputs("speed", tmp_path / "results", monkeypatch) for text in texts(shown)]

    return recorded


def test_tagging_times_ours_beside_the_svm(run, monkeypatch):
    monkeypatch.setattr(tagging_benchmark, "typical", lambda measure: measure())
    peers = {"svm": tagging_benchmark.PEERS["svm"]}
    record, cells = run(
        "tagging", tagging_benchmark.tagging, "sample/train", made_judgments(3), peers, ["loan"], 1, **SHORT
    )
    svm, loan = record["taggers"]["svm"], record["taggers"]["loan"]
    assert svm["quality"]["micro_f1"] > 0.2 and "quality" not in loan and loan["tenth_peak_bytes"] > 20e6
    ratio = f"{svm['sentences']['seconds'] / loan['sentences']['seconds']:.2f}×"
    assert cells.count(ratio) >= 2  # in its table, and among the targets


@pytest.mark.parametrize("kind", ["sentences", "judgments"])
def test_the_script_writes_what_tag_writes(kind, tmp_path, monkeypatch):
    corpus, rows = few(100), [{"doc": doc, "text": "准予离婚。"} for doc in "aab"]
    peer_training.fit_peer(corpus, corpus, tmp_path / "svm", "svm", longest_ngram=2)
    source = JUDGMENT if kind == "judgments" else write_lines(rows, tmp_path / "in.jsonl")
    paths = tmp_path / "ours.jsonl", tmp_path / "theirs.jsonl"
    tag_files(source, "divorce", paths[0])
    monkeypatch.setattr(sys, "argv", ["-c", *map(str, (tmp_path / "svm", 1, kind, source, paths[1]))])
    peer_tagging.main()
    for ours, theirs in zip(*(map(json.loads, path.read_bytes().splitlines()) for path in paths), strict=True):
        assert ours.keys() - {"weak"} == theirs.keys()
        assert all(ours[key] == theirs[key] for key in theirs.keys() - {"labels", "denied", "scores"})


def test_model2vec_trains_and_loads_again(tmp_path):
    pytest.importorskip("model2vec", reason="needs model2vec: pip install '.[bench]'")
    corpus = few(64)
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set("".join(corpus.texts)))]
    tokenizer = transformers.BertTokenizer({token: i for i, token in enumerate(vocabulary)})  # model2vec wants subwords
    shape = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    for part in (tokenizer, transformers.BertModel(transformers.BertConfig(vocab_size=len(vocabulary), **shape))):
        part.save_pretrained(tmp_path / "whole")
    corpus = corpus.relabel([label for label, count in zip(corpus.labels, corpus.counts, strict=True) if count])
    peer_training.fit_peer(
        corpus, corpus, tmp_path / "peer", "model2vec", encoder=str(tmp_path / "whole"), layers=1, max_epochs=2
    )
    predict, ids, threshold = peer_tagging.load_peer(tmp_path / "peer")
    scores = predict(corpus.texts[:3])
    assert scores.shape == (3, len(ids)) and np.all((scores >= 0) & (scores <= 1)) and 0 < threshold < 1


def test_training_is_timed_beside_the_svm(run):
    record, cells = run("fast-training", fast_training, {"sample/train": "cail"}, **SHORT)
    assert {duration(each) for each in record["corpora"]["sample/train"]["seconds"].values()} <= set(cells)


def test_export_is_timed_beside_both_pipelines(run, backbone):
    record, cells = run("export", exported, "sample/test", backbone=backbone("bert"), batch_sizes=(4,))
    speed = record["per_second"]
    assert {f"{speed['int8'] / speed[peer]:.2f}×" for peer in ("pipeline", "tuned_pipeline")} <= set(cells)


def test_the_readers_and_writers_are_timed_at_two_sizes(run):
    record, cells = run("everyday", everyday, sentences=40, judgments=10, with_commands=False)
    assert {"read cail", "read pdf", "write xlsx", "evaluate --against"} <= record["work"].keys()
    assert all(row["sizes"][1] == 10 * row["sizes"][0] for row in record["work"].values())
    assert duration(record["work"]["write xlsx"]["seconds"][1]) in cells


@pytest.mark.parametrize("kind, size", [(commands.judgment_commands, 12), (commands.sentence_commands, 100)])
def test_each_command_runs_after_its_twin(kind, size, tmp_path):
    for work in kind(size, tmp_path):
        if not work.name.startswith(("train", "export")):  # these take seconds at any size
            work.run()
            assert CliRunner().invoke(app, list(map(str, work.command))).exit_code == 0, work.name


def test_without_records_the_page_has_no_figure(tmp_path, monkeypatch):
    shown = [texts(output) for output in outputs("speed", tmp_path / "results", monkeypatch)]
    assert shown and all("not run" in cells for cells in shown)


def test_a_missing_peer_and_a_gpu_are_refused_with_the_cure(monkeypatch, tmp_path):
    monkeypatch.setitem(peer_training._PACKAGES, "svm", ["not-installed"])
    with pytest.raises(UserError, match=r"needs not-installed.*\.\[bench\]"):
        benchmarks.bench("tagging", tmp_path)
    monkeypatch.setattr(Hardware, "detect", lambda: Hardware(torch.device("mps"), "fp32"))
    with pytest.raises(UserError, match="Set CUDA_VISIBLE_DEVICES to -1"):
        benchmarks.bench("export", tmp_path)
