"""Training that starts from a tagger, or learns from one."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tiny
from scipy.special import logit
from typer.testing import CliRunner

from legal_lt import Tagger, UserError, evaluate, train
from legal_lt.cli.main import app
from legal_lt.data.corpus import Corpus, Label
from legal_lt.data.load import write_corpus
from legal_lt.training.batches import Examples

pytestmark = pytest.mark.usefixtures("on_cpu")


@pytest.fixture(scope="module")
def old(backbone, tmp_path_factory):
    "The folder of a `fast` tagger of the sample."
    folder = tmp_path_factory.mktemp("old") / "old"
    tiny.quick("fast", backbone("light"), data=tiny.sample(), dev=None, epochs=3, lr=0.02, out=folder)
    return folder


def claims(part):
    "The sample under one new label, which marks the plaintiff. Its old labels are left out."
    corpus = tiny.sample(part)
    return replace(corpus, targets=np.array([["原告" in text] for text in corpus.texts]), labels=(Label("plaintiff"),))


def test_a_new_label_is_learnt_and_the_old_ones_survive_data_that_omits_them(old):
    before, test = Tagger.load(old), tiny.sample("test")
    weights = tiny.weights(before.classifier)
    after = train(claims("train"), start=before)
    assert after.labels == (*before.labels, Label("plaintiff"))
    assert evaluate(claims("test"), after).labels["plaintiff"].f1 > 0.9
    said = after.predict_proba(test.texts)[:, :-1] >= after.thresholds[:-1]
    said_before = before.predict_proba(test.texts) >= before.thresholds
    assert said_before.sum() > 30 and (said != said_before).sum() <= 0.1 * said_before.sum()
    assert after.manifest.thresholds[:-1] == before.manifest.thresholds
    assert after.manifest.counts == (*before.manifest.counts, claims("train").counts[0])
    assert list(after.manifest.scores["labels"]) == ["plaintiff"]  # the others have no gold here
    assert not tiny.differing(weights, tiny.weights(before.classifier))


def test_corrections_are_learnt_and_the_rest_stays(old):
    before, test = Tagger.load(old), tiny.sample("test")
    texts = [
        f"{who}{when}收养了小{name}。" for who in ("双方", "二人") for when in ("于去年", "婚后") for name in "王李张"
    ]
    assert not any("DV1" in labels for labels in before.predict(texts))
    fixes = Corpus(texts, np.ones((12, 1), bool), texts, (Label(before.labels[0].name),))
    after = train(fixes, start=old)
    assert after.labels == before.labels
    assert all("DV1" in labels for labels in after.predict(texts))
    assert evaluate(test, after).micro_f1 > evaluate(test, before).micro_f1 - 0.05


def test_listed_labels_make_negatives_of_data_with_no_positive(old):
    before = Tagger.load(old)
    texts = [text for text in tiny.sample("test").texts if before.predict([text]) == [["DV1"]]][:3]
    rows = [{"text": text, "labels": []} for text in texts]
    listed, other = (train(rows, labels=labels, start=before) for labels in (before.labels, before.labels[1:]))
    assert other.predict(texts) == [["DV1"]] * 3
    assert (logit(listed.predict_proba(texts)[:, 0]) < logit(other.predict_proba(texts)[:, 0]) - 2).all()


@pytest.mark.parametrize(("recipe", "family"), [("lawllm", "qwen3"), ("lsan", "bert"), ("bml", "light")])
def test_every_architecture_starts_where_it_was(recipe, family, backbone, tmp_path):
    before = tiny.quick(recipe, backbone(family), out=tmp_path / "old")
    data, texts = claims("train").select(range(16)), tiny.few(8, "test").texts
    train(data, start=tmp_path / "old", lr=1e-9, settings={"precision": "fp32"}, out=tmp_path / "new")
    after = Tagger.load(tmp_path / "new").predict_proba(texts)
    np.testing.assert_allclose(after[:, :-1], before.predict_proba(texts), atol=1e-4)


def test_continuing_needs_no_backbone_and_lowers_the_rate_once(backbone, tmp_path):
    shutil.copytree(backbone("bert"), tmp_path / "bert")
    tiny.quick("fast", f"light:{tmp_path / 'bert'}", out=tmp_path / "first")
    shutil.rmtree(tmp_path / "bert")
    write_corpus(tiny.few(8, "test"), data := tmp_path / "more.jsonl")
    arguments = ["train", str(data), "--from", str(tmp_path / "first"), "--out", str(tmp_path / "second")]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    assert "continued from first," in (tmp_path / "second" / "README.md").read_text("utf-8")
    assert train(data, start=tmp_path / "second").manifest.recipe.stages[0].lr == 3e-4
    with pytest.raises(UserError, match="holds another model"):
        train(data, start=tmp_path / "second", out=tmp_path / "second")


def test_a_student_learns_from_the_teacher_and_counts_only_gold(old, backbone):
    alone = tiny.quick("fast", backbone("light"))
    taught = tiny.quick("fast", backbone("light"), teacher=old, unlabelled=["sample/train", tiny.few(16, "test")])
    unseen = tiny.sample("test").select(range(16, len(tiny.sample("test"))))
    assert evaluate(unseen, taught).macro_f1 > evaluate(unseen, alone).macro_f1 + 0.1
    assert (taught.manifest.counts, taught.manifest.sentences) == (alone.manifest.counts, 32)
    further = len(set(tiny.sample().texts) - {*tiny.few().texts, *tiny.few(16, "test").texts})
    assert taught.manifest.distilled_from == f"old, which labelled {further} further sentences"


def test_the_network_gets_probabilities_and_the_fingerprint_covers_them(old, backbone, monkeypatch):
    teacher, text, seen, batch = Tagger.load(old), tiny.sample().select(range(32, 40)), [], Examples.batch
    monkeypatch.setattr(Examples, "batch", lambda *arguments: seen.append(batch(*arguments)) or seen[-1])
    first = tiny.quick("bce", backbone("light"), teacher=teacher, unlabelled=text)
    total = sum(each.targets.sum(0) for each in seen)
    np.testing.assert_allclose(total, tiny.few().counts + teacher.predict_proba(text.texts).sum(0), rtol=1e-4)
    teacher.classifier.blend[2] += 0.1
    second = tiny.quick("bce", backbone("light"), teacher=teacher, unlabelled=text)
    assert first.manifest.fingerprint != second.manifest.fingerprint


def test_the_command_takes_several_unlabelled_inputs(old, backbone, tmp_path):
    write_corpus(tiny.few(), tmp_path / "gold.jsonl")
    for name, text in (("a.txt", "准予双方离婚。本案受理费由原告负担。"), ("b.txt", "驳回原告的其他请求。")):
        (tmp_path / name).write_text(text, "utf-8")
    arguments = [
        "train",
        tmp_path / "gold.jsonl",
        "--teacher",
        old,
        "--unlabelled",
        tmp_path / "a.txt",
        tmp_path / "b.txt",
    ]
    arguments += ["--recipe", "bce", "--backbone", backbone("light"), "--epochs", 1, "--out", tmp_path / "m"]
    assert CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).exit_code == 0
    assert "3 further" in json.loads((tmp_path / "m" / "legal_lt.json").read_bytes())["distilled_from"]
    assert "distilled from old" in (tmp_path / "m" / "README.md").read_text("utf-8")


def test_mistakes_are_named(old, backbone):
    for options, message in (
        ({"teacher": old}, "go together"),
        ({"unlabelled": "sample/test"}, "go together"),
        ({"start": old, "recipe": "bml"}, "Drop --recipe"),
        ({"start": old, "backbone": backbone("bert")}, "architecture"),
        ({"start": old, "teacher": old, "unlabelled": "sample/test"}, "has no label plaintiff"),
        ({"start": old, "teacher": old, "unlabelled": "sample/train"}, "no sentence that is not in"),
    ):
        with pytest.raises(UserError, match=message):
            train(claims("train"), **options)


def test_continuing_on_a_few_foreign_sentences_says_what_is_wrong(old, tmp_path, caplog):
    texts = ["Суд удовлетворил иск.", "Ответчик не явился."]
    foreign = Corpus(texts, np.array([[True], [False]]), texts, (Label("claim"),))
    train(foreign, start=old, out=tmp_path / "m", epochs=1)
    assert "old does not know" in caplog.text and "Scores of new labels cannot be calibrated" in caplog.text
    assert "not been tested since" in (tmp_path / "m" / "README.md").read_text("utf-8")
    caplog.clear()
    train(claims("test"), start=old, epochs=1)
    assert "does not know" not in caplog.text
