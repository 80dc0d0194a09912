"""A saved light model tags without torch, and gives what its torch definition gives."""

import json
import pickle
import shutil
import threading

import numpy as np
import pytest
import tiny
from hypothesis import given, settings
from hypothesis import strategies as st

from legal_lt import Tagger, UserError
from legal_lt.data import tokens
from legal_lt.data.document import Document, Sentence
from legal_lt.data.files import ASSETS
from legal_lt.models.heads import Head
from legal_lt.tagging import stream
from legal_lt.tagging.engine import Engine, runtime
from legal_lt.tagging.folder.manifest import BUNDLED, GRAPH

pytestmark = pytest.mark.usefixtures("on_cpu")
TEXTS = [*tiny.few(24, "test").texts, "", " ", "[SEP]", "".join(tiny.few(40).texts)]  # the last has several windows


@pytest.fixture(scope="module")
def divorce():
    return Tagger.load("divorce")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(BUNDLED / "divorce", tmp_path / "m")


def test_tagging_imports_neither_torch_nor_transformers_and_reports_to_nobody(tmp_path, monkeypatch):
    code = """import atexit, sys
atexit.register(lambda: print(sorted({"torch", "transformers", "onnx"} & set(sys.modules))))
from legal_lt.cli.main import main
main()"""
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    result = tiny.python(code, "tag", ASSETS / "sample" / "judgment.txt", "--model", "divorce", **home)
    *records, heavy = result.stdout.splitlines()
    assert (result.returncode, heavy) == (0, "[]")
    assert any(json.loads(record)["labels"] for record in records)
    assert not list(tmp_path.rglob("deviceid"))  # which ONNX Runtime writes when its telemetry starts


@pytest.mark.parametrize("name", ["divorce", "labor", "loan"])
def test_a_bundled_graph_agrees_with_torch_and_holds_no_weights_and_no_path(name):
    tagger, graph = Tagger.load(name), (BUNDLED / name / GRAPH).read_bytes()
    assert isinstance(tagger.network, Engine)
    quick = tagger.predict_proba(TEXTS)
    assert tagger.classifier is tagger.network
    np.testing.assert_allclose(quick, tagger.predict_proba(TEXTS), atol=1e-5)
    assert len(graph) < 20_000 and b".py" not in graph


def test_the_bundled_taggers_are_under_22_megabytes():
    assert sum(path.stat().st_size for path in BUNDLED.glob("*/*")) < 22e6


def test_a_folder_without_a_graph_tags_through_torch_and_gains_one_when_saved(divorce, folder):
    (folder / GRAPH).unlink()
    bare = Tagger.load(folder)
    np.testing.assert_allclose(bare.predict_proba(TEXTS), divorce.predict_proba(TEXTS), atol=1e-5)
    bare.save(folder)
    assert isinstance(Tagger.load(folder).network, Engine)


def test_a_change_to_the_classifier_counts_and_is_saved(divorce, tmp_path):
    tagger = Tagger.load("divorce")
    tagger.classifier.head.bias.data += 1
    tagger.save(tmp_path / "m")
    after = Tagger.load(tmp_path / "m").predict_proba(TEXTS)
    np.testing.assert_allclose(after, tagger.predict_proba(TEXTS), atol=1e-5)
    assert after.sum() > 1.05 * divorce.predict_proba(TEXTS).sum()


def test_a_network_that_does_not_trace_is_still_saved(backbone, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(Head, "pool", lambda self, hidden, mask: [hidden.cummax(1).values[:, :1]])
    tagger = tiny.quick("bce", backbone("light"), {"head": "mean"}, out=tmp_path / "m")
    assert "has no ONNX graph" in caplog.text and "cummax" in caplog.text and "\x1b" not in caplog.text
    assert np.array_equal(Tagger.load(tmp_path / "m").predict_proba(TEXTS), tagger.predict_proba(TEXTS))


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_graph_is_named(folder, kept):
    data = (folder / GRAPH).read_bytes()
    (folder / GRAPH).write_bytes(data[: int(kept * len(data))])
    with pytest.raises(UserError, match=f"is damaged: its {GRAPH}"):
        Tagger.load(folder)


@pytest.mark.parametrize("threads", ["1", "3"])
def test_documents_come_back_in_order_and_few_are_read_ahead(divorce, monkeypatch, threads):
    expected, read = divorce.predict_proba(TEXTS), []
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    monkeypatch.setattr(stream, "CHUNK", 4)
    parts = np.split(np.arange(len(TEXTS)), [0, 1, 1, 4, 15, 16, 18, 20, 22, 24, 26, len(TEXTS)])  # some are empty

    def documents():
        for number, part in enumerate(parts):
            read.extend(part)
            yield Document(str(number), [Sentence(TEXTS[i]) for i in part])

    for part, tagged in zip(parts, divorce.tag_all(documents()), strict=True):
        np.testing.assert_allclose(tagged.scores, expected[part], atol=1e-5)
        assert not len(part) or len(read) <= part[-1] + 2 * 4 + 11  # two chunks, and the longest document
    assert [len(each) for each in divorce.tag_all([Document("empty", [])])] == [0]
    assert divorce.predict_proba([]).shape == (0, 23)


def test_one_core_scores_on_one_thread(divorce, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    session, threads = runtime().InferenceSession, []
    run = session.run
    monkeypatch.setattr(session, "run", lambda *args: threads.append(threading.get_ident()) or run(*args))
    divorce.predict_proba(TEXTS * 20)
    assert len(threads) > 5 and len(set(threads)) == 1


def test_a_loaded_tagger_can_be_sent_to_another_process(divorce):
    assert np.array_equal(pickle.loads(pickle.dumps(divorce)).predict_proba(TEXTS), divorce.predict_proba(TEXTS))


AWKWARD = [
    *"一鿿万，。、；：！？（）《》“”５Ａa5Σİe<= \t\n\u3000\xa0\x00\u200b\u0301\u0338\u3099か㈠ﬁ\uf900𠀀…",
    "[SEP]",
    "##",
]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(AWKWARD) | st.characters(exclude_categories=["Cs"]), max_size=30).map("".join))
def test_piece_by_piece_gives_the_tokenizer_s_own_windows(divorce, text):
    windows = tokens.tokenize(divorce.tokenizer, [text], 16)
    assert tokens._pieces(divorce.tokenizer) is not None
    assert [windows.rows] == list(tokens._windows(divorce.tokenizer, [text], 16))
