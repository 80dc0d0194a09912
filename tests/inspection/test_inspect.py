"""`legal-lt inspect`, from a file to its text, JSON and figures."""

import json
import subprocess
import sys
import time

import numpy as np
import pytest

from legal_lt import load_corpus
from legal_lt.data.corpus import Corpus, Label
from legal_lt.inspection.corpus_figures import write_figures
from legal_lt.inspection.overview import overview
from legal_lt.inspection.statistics import conflicting_duplicates, corpus_statistics

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # a missing glyph, or a layout that collapsed

ROWS = [
    ("a", "双方育有1女。", ["子女"]),
    ("a", "婚生女由原告抚养。", ["子女", "抚养"]),
    ("b", "双方育有１女。", []),
    ("c", "双方育有1女。", ["子女"]),
]


def inspect(*arguments):
    code = "from legal_lt.cli.main import main; main()"
    return subprocess.run([sys.executable, "-c", code, "inspect", *arguments], capture_output=True, encoding="utf-8")


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "data.jsonl"
    path.write_text("\n".join(json.dumps({"doc": doc, "text": text, "labels": ids}) for doc, text, ids in ROWS))
    return path


def test_text_names_the_conflict(data):
    text = inspect(data).stdout
    assert "(sentences: 4, documents: 3, labels: 2)" in text
    assert "  双方育有1女。\n    2 × 子女 (first in document a)\n    1 × no label (in document b)" in text
    assert ["抚养", "子女", "1", "100%", "33%"] in [line.split() for line in text.splitlines()]


def test_json_and_figures_and_no_silent_replacing(data, tmp_path):
    found = json.loads(inspect(data, "--json", "--figures", tmp_path / "figures").stdout)
    assert found["cooccurrence"] == {"子女": {"子女": 3, "抚养": 1}, "抚养": {"子女": 1, "抚养": 1}}
    assert found["conflicts"][0]["variants"][1] == {"labels": [], "docs": ["b"]}
    assert [path.read_bytes()[1:4] for path in (tmp_path / "figures").iterdir()] == [b"PNG"] * 5

    again = inspect(data, "--figures", tmp_path / "figures")
    assert again.returncode == 1
    assert "--overwrite" in again.stderr and "Traceback" not in again.stderr


@pytest.mark.parametrize(
    ("ids", "targets"),
    [(["only"], [[1]]), (["子女", "$\\frac$", "🙂 ก"], [[1, 1, 0], [1, 0, 0]]), (["A", "B", "C"], [[0, 0, 0]])],
    ids=["one label", "odd names", "no positive"],
)
def test_odd_corpora_are_drawn_without_a_chinese_font(ids, targets, tmp_path, monkeypatch):
    monkeypatch.setattr("legal_lt.study.style.CJK_FONTS", ())
    corpus = Corpus(["x"] * len(targets), np.array(targets, bool), ["d"] * len(targets), tuple(map(Label, ids)))
    statistics = corpus_statistics(corpus)
    assert all(path.stat().st_size for path in write_figures(statistics, tmp_path))
    assert all(id_ in overview(statistics) for id_ in ids)


def test_500_labels_and_200_000_sentences(tmp_path):
    size, generator = 200_000, np.random.default_rng(0)
    targets = np.zeros((size, 500), bool)
    targets[np.arange(size)[:, None], (generator.zipf(1.3, (size, 3)) - 1) % 500] = True
    texts = [f"第{at % 190_000}句" for at in range(size)]
    corpus = Corpus(texts, targets, [str(at // 20) for at in range(size)], tuple(Label(f"L{k}") for k in range(500)))

    start = time.process_time()
    statistics = corpus_statistics(corpus)
    text = overview(statistics, conflicting_duplicates(corpus))
    write_figures(statistics, tmp_path)
    assert time.process_time() - start < 60
    assert statistics.duplicates.copies == 20_000
    assert statistics.cooccurrence["L0"]["L7"] == (targets[:, 0] & targets[:, 7]).sum()
    assert len(text.splitlines()) < 650


def test_a_real_corpus_agrees_with_the_plain_product(corpora):
    corpus = load_corpus("cail2019/divorce")
    table = corpus.targets.astype(int)
    assert (corpus_statistics(corpus).matrix() == table.T @ table).all()
