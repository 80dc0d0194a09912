"""Training from a codebook, and from answers for one label at a time."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import torch
from scipy.special import logit
from typer.testing import CliRunner

from legal_lt import Tagger, UserError, evaluate, load_corpus, train
from legal_lt.cli.main import app
from legal_lt.data.corpus import Corpus, Label
from legal_lt.data.files import ASSETS
from legal_lt.data.protocols import split
from legal_lt.data.tables.label_files import read_labels
from legal_lt.review.questions import ask
from legal_lt.tagging.batch import tag_files

CODEBOOK = ASSETS / "labels" / "codebook.csv"
RELEASED = Path(__file__).parents[1] / "released" / "model"
NEW = ["被告婚后经常赌博，欠下很多赌债。", "原告请求被告返还彩礼六万元。", "原、被告于2010年登记结婚。"]


@pytest.fixture(scope="module")
def pool():
    return load_corpus("sample/train")


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def test_added_to_a_bundled_tagger_from_a_series(tmp_path):
    judgments = pd.Series([(ASSETS / "sample/judgment.txt").read_text("utf-8"), "".join(NEW)])
    train(labels=CODEBOOK, unlabelled=judgments, start="divorce", out=tmp_path / "model")
    assert "MY1" in Tagger.load(tmp_path / "model").predict(NEW)[0]
    (tmp_path / "loan.txt").write_text("原告林某与被告何某民间借贷纠纷一案，现已审理终结。", "utf-8")
    summary = tag_files(tmp_path / "loan.txt", tmp_path / "model", tmp_path / "out.jsonl")
    assert list(summary.other_causes) == ["民间借贷纠纷"]


def test_a_whole_round_on_the_command_line(tmp_path):
    book, model, sheet = tmp_path / "book.csv", tmp_path / "model", tmp_path / "questions.xlsx"
    text = ASSETS / "sample" / "train.jsonl"
    run("codebook", book)
    training = ["train", "--labels", book, "--unlabelled", text, "--out", model]
    run(*training)
    assert Tagger.load(model).predict(NEW) == [["MY1"], ["MY2"], []]
    card = (model / "README.md").read_text("utf-8")
    assert "No labelled data was seen for MY1, MY2" in card and "Micro-F1" not in card

    run("review", text, "--model", model, "--ask", 5, "--about", "赌博恶习", "--out", sheet)
    with pytest.raises(UserError, match="no question is answered"):
        run(*training, "--add", sheet, "--overwrite")
    workbook = openpyxl.load_workbook(sheet)
    for row, answer in enumerate(["否", 0, "No ", True], 2):  # the fifth stays empty
        workbook["Questions"].cell(row, 5, answer)
    workbook.save(sheet)
    run(*training, "--add", sheet, "--overwrite")
    tagger = Tagger.load(model)
    assert tagger.manifest.answers == 4 and tagger.manifest.counts == (1, 0, 0, 0)
    assert tagger.history["answers"]["MY1"]["no"] == 3
    asked = {row[3] for row in workbook["Questions"].values}
    assert not asked & {row["text"] for row in ask(text, model, size=5, about=["MY1"], skip=sheet)}


@pytest.mark.parametrize("start", ["divorce", RELEASED])
def test_new_labels_leave_the_old_scores_alone(start, pool, tmp_path):
    old, texts = Tagger.load(start), load_corpus("sample/test").texts + NEW
    train(labels=CODEBOOK, unlabelled=pool, start=start, out=tmp_path / "model")
    new, size = Tagger.load(tmp_path / "model"), len(old.labels)
    np.testing.assert_allclose(new.predict_proba(texts)[:, :size], old.predict_proba(texts), atol=1e-6)
    assert new.labels[:size] == old.labels and new.manifest.thresholds[:size] == old.manifest.thresholds
    assert [[key for key in row if "MY" in key] for row in new.predict(NEW)] == [["MY1"], ["MY2"], []]


def test_the_network_is_skipped_for_the_same_sentences_as_before(pool):
    old = Tagger.load("divorce")
    old.classifier.cascade = torch.tensor([[-0.5], [0.5], [-9], [9]]).repeat(1, len(old.labels))
    new = train(labels=CODEBOOK, start=old)
    np.testing.assert_allclose(new.predict_proba(NEW)[:, : len(old.labels)], old.predict_proba(NEW), atol=1e-6)


def test_an_answer_moves_its_own_label_and_no_other(pool):
    old, text = Tagger.load("divorce"), "孩子的奶粉钱由他每年出六千。"
    before = old.predict_proba([text, *pool.texts[:50]])
    new = train([{"asked": "DV4", "text": text, "answer": "no" if before[0, 3] > 0.5 else "yes"}], start=old)
    after = new.predict_proba([text, *pool.texts[:50]])
    assert (logit(after[0, 3]) - logit(before[0, 3])) * np.sign(0.5 - before[0, 3]) > 0.3
    weights = [np.delete(each.classifier.ngrams.arrays()["weights"], 3, 1) for each in (old, new)]
    assert np.array_equal(*(each[each.any(1)] for each in weights))
    assert not new.manifest.scores


def test_answers_help_and_the_text_s_labels_are_not_read(pool):
    first = train(labels=pool.labels, unlabelled=pool)
    blind = train(labels=pool.labels, unlabelled=replace(pool, targets=~pool.targets))
    assert (first.predict_proba(pool.texts) == blind.predict_proba(pool.texts)).all()
    ids = [label.id for label in pool.labels]
    rows = ask(pool, first, size=20)
    for row in rows:
        row["answer"] = bool(pool.targets[pool.texts.index(row["text"]), ids.index(row["asked"])])
    second = train(labels=pool.labels, unlabelled=pool, add=rows)
    assert evaluate("sample/test", second).macro_f1 > evaluate("sample/test", first).macro_f1
    assert train(pool, start=second, epochs=1).manifest.from_codebook == ()


def test_english():
    tagger = train(labels=ASSETS / "labels" / "codebook-english.csv")
    texts = ["It is governed by the laws of Spain.", "We can suspend your account.", "Our offices open at nine."]
    assert tagger.predict(texts) == [["LAW"], ["TER"], []]


@pytest.mark.parametrize("start", [None, "divorce"])
def test_the_model_is_the_same_whatever_names_the_text_has(start, pool):
    def tensors(name):
        texts = [f"被告{name}经常赌博，已有{i}次。" for i in range(8)]
        more = Corpus(texts, np.zeros((8, 0), bool), [f"case {i}" for i in range(8)], ())
        return train(labels=CODEBOOK, unlabelled=[pool, more], start=start).classifier.ngrams.arrays()

    one, other = tensors("邬雯钰"), tensors("赵铁柱")
    assert all(np.array_equal(one[name], other[name]) for name in one)


def test_a_label_that_is_stated_with_a_negation_is_not_denied():
    examples = ("被告未支付原告工资。", "公司一直没有发放工资。", "单位至今未付三月份工资。", "被告拖欠工资三个月。")
    tagger = train(labels=[Label("W", "拖欠工资", examples=examples), *read_labels(CODEBOOK)])
    assert [label.negative for label in tagger.labels] == [True, False, False, False, False]
    assert tagger.tag("经审理查明，被告未支付原告工资。")[0]["labels"] == ["W"]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([], {}, "empty"),
        ([["id", "name", "examples"]], {}, "empty"),
        ([["id", "name"], ["A", "赌博"], ["B", "赌博"]], {}, "'赌博' is listed twice"),
        ([["name"], ["Gambling"], ["gambling"]], {}, "'gambling' twice"),
        ([["id", "name"], ["A", "赌博"]], {}, "A single label has no negative"),
        ([["id", "name"], ["DV1", "赌博"]], {"start": "divorce"}, "Give yours another id"),
        ([["name"], ["婚后有子女"]], {"start": "divorce"}, "has every label in the codebook"),
        ([["name"], ["赌博"]], {"epochs": 3}, "Drop --epochs"),
        ([["name"], ["赌博"]], {"add": [{"asked": "彩礼", "text": "x", "answer": 1}]}, "unknown label '彩礼'"),
        ([["name"], ["赌博"]], {"data": "sample/train", "add": [{"asked": "A", "text": "x", "answer": 1}]}, "in turn"),
    ],
)
def test_mistakes_are_named(rows, options, message, tmp_path):
    with (tmp_path / "book.csv").open("w", encoding="gb18030", newline="") as file:
        csv.writer(file).writerows(rows)
    with pytest.raises(UserError, match=message):
        train(labels=tmp_path / "book.csv", out=tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()


def test_the_labor_codebook_on_real_sentences(corpora):
    parts = split("cail2019/labor", "lawllm")
    tagger = train(labels=parts.train.labels, unlabelled=parts.train)
    assert evaluate(parts.dev, tagger).micro_f1 > 0.6
