"""Recipes, the loop and tagging, end to end on tiny models."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tiny
import torch
import transformers
from accelerate import Accelerator
from tiny import differing, quick, weights

from legal_lt import Tagger, UserError, evaluate, train
from legal_lt.data.corpus import Corpus, Label
from legal_lt.models import pretrained
from legal_lt.models.hardware import Hardware
from legal_lt.recipes.catalog import RECIPES
from legal_lt.training.learn import examples
from legal_lt.training.loop import dev_scores

pytestmark = pytest.mark.usefixtures("on_cpu")
TEXTS = tiny.few(24, "test").texts
FAMILIES = ["light", *tiny.CONFIGS]


@pytest.fixture(scope="module")
def learnt(backbone):
    "The default recipe on the whole sample."
    with pytest.MonkeyPatch.context() as monkeypatch:
        tiny.use_device(monkeypatch, "cpu")
        return train("sample/train", backbone=backbone("light"), epochs=3, settings={"width": 64})


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_trains_saves_and_loads(backbone, tmp_path, name):
    model = RECIPES[name].model
    family = "light" if model.is_light else "gpt2" if "gpt2" in name else "qwen3" if model.lora else "bert"
    tagger = quick(name, backbone(family), {"precision": "auto"}, data=tiny.few(16), out=tmp_path / "m")
    stages = [stage.name for stage in RECIPES[name].stages]
    assert [epoch["stage"] for epoch in tagger.history["epochs"]] == stages
    probabilities, loaded = tagger.predict_proba(TEXTS), Tagger.load(tmp_path / "m")
    assert np.ptp(probabilities, axis=0).min() > 0
    np.testing.assert_allclose(loaded.predict_proba(TEXTS), probabilities, rtol=0, atol=1e-5 if model.is_light else 0)
    assert (loaded.manifest.recipe, loaded.history) == (tagger.manifest.recipe, tagger.history)


@pytest.mark.parametrize("family", tiny.CONFIGS)
def test_a_fully_trained_transformer_is_cut_and_loads_without_its_source(backbone, tmp_path, family):
    source = shutil.copytree(backbone(family), tmp_path / "source")
    tagger = quick("bml", str(source), layers=1, data=tiny.few(16), out=tmp_path / "m")
    shutil.rmtree(source)
    loaded, texts = Tagger.load(tmp_path / "m"), [*TEXTS, "".join(TEXTS)]  # the last fills every position
    assert not any(".1." in name for name in loaded.classifier.backbone.state_dict())
    assert np.array_equal(loaded.predict_proba(texts), tagger.predict_proba(texts))


def test_several_passes_give_the_gradient_of_one(backbone, monkeypatch):
    gradients, passes, forward = [], [], pretrained.Transformer.forward

    def counted(model, ids, mask):
        passes.append(len(ids) * model.training)
        return forward(model, ids, mask)

    def recorded(accelerator, parameters, norm):  # before clipping, which would hide a wrong scale
        gradients.append(torch.cat([parameter.grad.flatten() for parameter in parameters]))

    monkeypatch.setattr(pretrained.Transformer, "forward", counted)
    monkeypatch.setattr(Accelerator, "clip_grad_norm_", recorded)
    for pass_tokens, is_one in ((8192, True), (100, False)):
        passes.clear()
        quick("bce", backbone("qwen3"), {"dropout": 0, "pass_tokens": pass_tokens}, data=tiny.few(8))
        assert (sum(passes), max(passes) == 8) == (8, is_one)
    whole, accumulated = gradients
    assert (whole - accumulated).norm() < 1e-5 * whole.norm()


def test_training_stops_early_and_keeps_the_best_epoch(backbone):
    tagger = quick("bce", backbone("light"), {"patience": 2}, epochs=30, lr=0.1)
    epochs = tagger.history["epochs"]
    best = max(epochs, key=lambda epoch: (epoch["avg_f1"], -epoch["dev_loss"]))
    assert best["epoch"] + 2 == len(epochs) < 30
    dev = examples(tiny.few(16, "test"), tagger.tokenizer, tagger.manifest.recipe)
    assert dev_scores(tagger.classifier, dev)["dev_loss"] == best["dev_loss"] != epochs[-1]["dev_loss"]


def test_the_history(backbone):
    history = quick("bml", backbone("light"), epochs=2).history
    places = [(epoch["stage"], epoch["epoch"], epoch["step"]) for epoch in history["epochs"]]
    assert places == [("warm-up", 1, 4), ("main", 1, 8), ("main", 2, 12)]
    assert {"loss", "dev_loss", "micro_f1", "macro_f1", "avg_f1", "best"} <= set(history["epochs"][-1])
    assert [point["step"] for point in history["trace"]] == list(range(1, 13))
    assert [len(point["label_weights"]) for point in history["trace"]] == [0] * 4 + [8] * 8
    assert all(0 < point["tail_share"] < 1 for point in history["trace"])
    assert history["epochs"][-1]["loss"] == pytest.approx(np.mean([point["loss"] for point in history["trace"][-4:]]))
    assert history["step_seconds"] > 0


@pytest.mark.parametrize("recipe, family", [("bml", "light"), ("bml", "bert"), ("lawllm", "qwen3")])
def test_the_seed_alone_decides_the_model(backbone, recipe, family):
    def trained(seed, surroundings):
        torch.manual_seed(surroundings)
        np.random.seed(surroundings)
        return weights(quick(recipe, backbone(family), seed=seed, data=tiny.few(16), layers=1).classifier)

    first = trained(seed=1, surroundings=5)
    assert not differing(first, trained(seed=1, surroundings=6))
    assert "head.weight" in differing(first, trained(seed=2, surroundings=5))


@pytest.mark.parametrize(
    "recipe, family, settings",
    [*(("bml", family, {}) for family in FAMILIES), ("lawllm", "qwen3", {"lora.nf4": True}), ("textcnn", "light", {})],
)
def test_scores_do_not_depend_on_the_batch(backbone, recipe, family, settings):
    tagger = quick(recipe, backbone(family), settings | {"precision": "auto"}, data=tiny.few(8))
    texts = ["", "女", "婚后[SEP]分居[PAD]", "八个字的一句话。", *TEXTS[:4], "".join(TEXTS[:8])]
    alone = np.concatenate([tagger.predict_proba([text]) for text in texts])
    assert np.allclose(tagger.predict_proba(texts), alone, atol=1e-5)


@pytest.mark.parametrize("family", ["light", "bert", "qwen3"])
def test_a_cue_at_the_far_end_of_a_long_sentence_is_found(backbone, family):
    rng = np.random.default_rng(0)
    has_cue = np.arange(96) % 2 == 0
    texts = ["".join(rng.choice(list("原告被本院"), rng.integers(2, 14))) + "房" * cue for cue in has_cue.tolist()]
    data = Corpus(texts, has_cue[:, None], list(map(str, range(96))), (Label("house"),))
    tagger = quick("bce", backbone(family), {"max_length": 16, "token_dropout": 0}, data=data, dev=data, epochs=3)
    filler = "原告被本院" * 200
    assert tagger.predict([filler, filler + "房"]) == [[], ["house"]]


def test_a_short_run_of_the_default_recipe_predicts_something(learnt):
    assert evaluate("sample/test", learnt).micro_f1 > 0.5


def test_predict_agrees_with_the_probabilities_and_the_thresholds(learnt):
    texts = tiny.sample("test").texts
    probabilities = learnt.predict_proba(texts)
    thresholds = np.sort(probabilities, axis=0)[-1 - np.arange(8), np.arange(8)]  # label k is given k + 1 times
    tagger = replace(learnt, manifest=replace(learnt.manifest, thresholds=tuple(thresholds.tolist())))
    predicted = tagger.predict(texts)
    for k, label in enumerate(tagger.labels):
        assert {i for i, ids in enumerate(predicted) if label.id in ids} == set(probabilities[:, k].argsort()[-k - 1 :])
    assert (tagger.predict([]), tagger.predict_proba([]).shape) == ([], (0, 8))


def test_results_by_label_do_not_depend_on_the_order_of_the_data_s_labels(learnt):
    test = tiny.sample("test")
    assert evaluate(test.relabel(test.labels[::-1]), learnt) == evaluate(test, learnt)


@pytest.mark.parametrize("ids", [["LB1", "LB2", "LB10"], ["LB10", "LB1", "LB2"], None])
def test_each_label_keeps_its_name_through_training_and_saving(backbone, tmp_path, ids):
    cues = {"LB2": "婚后生育一女", "LB10": "分割共同财产", "LB1": "双方分居两年"}
    data = tmp_path / "data.jsonl"
    data.write_text("\n".join([json.dumps({"text": text, "labels": [key]}) for key, text in cues.items()] * 8))
    labels = ids and [Label(key) for key in ids]
    quick("bce", backbone("light"), data=data, dev=data, labels=labels, epochs=6, lr=0.02, out=tmp_path / "m")
    assert Tagger.load(tmp_path / "m").predict(cues.values()) == [[key] for key in cues]


def test_full_width_forms_and_capitals_are_read_plainly_and_kept_in_the_output(learnt):
    fancy, plain, other = "被告向“ＡB公司”借款５万元。", '被告向"ab公司"借款5万元。', '被告向"cd公司"借款5万元。'
    scores = [learnt.predict_proba([text]).tolist() for text in (fancy, plain, other)]
    assert scores[0] == scores[1] != scores[2]
    assert [record["text"] for record in learnt.tag(fancy)] == [fancy]


def test_six_sentences_train_with_a_note(backbone, caplog):
    data = Path(__file__).parents[1] / "inputs" / "labelled.jsonl"
    tagger = train(data, backbone=backbone("light"), settings={"width": 32})
    assert "labelled.jsonl is too small to spare a dev part" in caplog.text
    assert evaluate(data, tagger).exact_match == 1  # the three without a label included


def test_a_label_with_no_positive_is_named_and_never_given(backbone, caplog):
    data = tiny.few().relabel([*tiny.sample().labels, Label("X1", "从未出现")])
    tagger = quick("bml", backbone("light"), data=data)
    assert re.search("No sentence in sample/train is labelled .*从未出现", caplog.text)
    assert tagger.predict_proba(TEXTS)[:, -1].max() < 0.5


@pytest.mark.parametrize(
    "options, note",
    [
        ({"data": tiny.few().labelled()}, "Every sentence in sample/train has a label"),
        ({"dev": tiny.few(16)}, "16 of the 16 dev sentences are trained on too"),
        ({"dev": tiny.sample("test").select(~tiny.sample("test").targets.any(1))}, "favour a silent model"),
        ({"settings": {"max_length": 16}}, "over 16 tokens are learnt by their start alone"),
        ({"labels": [*tiny.sample().labels, Label("X1")]}, "or these are learnt from their names"),
    ],
)
def test_data_that_would_mislead_gets_a_note(backbone, caplog, options, note):
    quick("fast", backbone("light"), **options)
    assert note in caplog.text


def test_ordinary_data_gets_no_such_note(backbone, caplog):
    quick("fast", backbone("light"))
    assert not re.search("Every sentence|trained on too|silent model|start alone", caplog.text)


def test_labels_that_are_never_predicted_are_named(backbone, caplog):
    quick("bce", backbone("light"), lr=1e-6)
    assert re.search("Never predicted on the dev part: .*婚后有子女", caplog.text)


def test_data_with_no_label_at_all(backbone):
    with pytest.raises(UserError, match="sample/train: no sentence has a label"):
        quick("fast", backbone("light"), data=tiny.sample().select(~tiny.sample().targets.any(1)))


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"batchsize": 8}, "no setting 'batchsize'. Did you mean 'batch_size'"),
        ({"loss.name": "hinge"}, "no loss 'hinge'. Choose from: bce"),
        ({"weighting.name": "lable"}, "Did you mean 'label'"),
        ({"head": "maen"}, "Did you mean 'mean'"),
        ({"layers": 3}, "--layers 3: .* has only 2"),
        ({"rates": "{}"}, "Stage 'main' would train nothing"),
        ({"backbone": "light", "layers": 0, "rates": {"backbone": 1}}, "would train nothing"),
        ({"weighting.bounds": "10,0.1"}, "lower bound first"),
        ({"backbone": ""}, "--backbone is empty"),
        ({"lr": "nan"}, "lr=nan: Expected `float` > 0"),
        ({"precision": "fp16"}, "needs a CUDA GPU"),
        ({"lr": 1e6, "sampler.min_steps": 12}, "diverged.*Lower --lr"),
        ({"backbone": "light", "lr": 3, "sampler.min_steps": 12}, r"the loss rose to [\d,]+,.*rate, 3, is too high"),
    ],
)
def test_a_bad_setting(backbone, tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        quick("bce", backbone("bert"), settings, out=tmp_path / "m")
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(
    "recipe, name, named",
    [
        ("bml", None, "hfl/chinese-macbert-base"),
        ("lawllm", None, "Qwen/Qwen3-4B"),
        ("bce", "some/encoder", "some/encoder"),
        ("fast", "light:some/encoder", "some/encoder"),
    ],
)
def test_a_backbone_that_cannot_be_downloaded(monkeypatch, tmp_path, recipe, name, named):
    tiny.offline_hub(monkeypatch, tmp_path)
    with pytest.raises(UserError, match=f"{named} cannot be downloaded.*--backbone"):
        train("sample/train", recipe, backbone=name)


@pytest.mark.parametrize("file", ["config.json", "model.safetensors", "tokenizer.json"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:200])])
def test_a_damaged_backbone_folder(backbone, tmp_path, file, damage):
    folder = shutil.copytree(backbone("bert"), tmp_path / "bert")
    damage(folder / file)
    with pytest.raises(UserError, match=f"{re.escape(str(folder))}.*--backbone"):
        quick("bce", str(folder))


@pytest.mark.parametrize("recipe, least, most", [("lawllm", 3, 10), ("bce", 64, 120)])
def test_a_model_that_cannot_fit_is_refused_before_it_is_loaded(monkeypatch, tmp_path, recipe, least, most):
    shape = {"hidden_size": 2560, "intermediate_size": 9728, "num_hidden_layers": 36, "num_key_value_heads": 8}
    transformers.Qwen3Config(**shape).save_pretrained(tmp_path)  # Qwen3-4B, with no weights to load
    monkeypatch.setattr(Hardware, "free_bytes", lambda _: 2 * 10**9)
    with pytest.raises(UserError, match=r"GB of memory, and 2\.0 GB is free.*--layers") as error:
        train("sample/train", recipe, backbone=str(tmp_path))
    assert least < float(re.search(r"needs about ([\d.]+) GB", str(error.value))[1]) < most


def test_with_no_dev_part_rare_labels_still_get_low_thresholds_and_the_card_says_so(backbone, tmp_path):
    tagger = train(tiny.few(32), backbone=backbone("light"), epochs=1, out=tmp_path / "m")
    assert not tagger.manifest.scores and "not calibrated" in (tmp_path / "m" / "README.md").read_text("utf-8")
    assert np.median(tagger.thresholds) == np.float32(0.1) and tagger.thresholds.max() < 0.5
