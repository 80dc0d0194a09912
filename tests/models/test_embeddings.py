"""The Chinese embeddings that ship in the package."""

import os
import subprocess
import sys

import pytest
import tiny
import torch
from safetensors.torch import load_file

from legal_lt import train
from legal_lt.data.errors import UserError
from legal_lt.models.build import new_classifier, settle
from legal_lt.models.embeddings import CHINESE, COMMIT, SHIPPED, store_embeddings
from legal_lt.models.hardware import Hardware
from legal_lt.models.pretrained import BackboneError
from legal_lt.recipes.resolve import resolve

pytestmark = pytest.mark.usefixtures("on_cpu")

TRAINING = """
import sys
from legal_lt import train
from legal_lt.data.files import ASSETS

train("sample/train", epochs=1, out="first")
train("sample/test", start="first", epochs=1)
train(labels=ASSETS / "labels/codebook.csv", out="second")
assert "transformers" not in sys.modules
"""


def test_training_on_chinese_needs_neither_the_hub_nor_transformers(tmp_path):
    empty = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "cache"), "CUDA_VISIBLE_DEVICES": ""}
    subprocess.run([sys.executable, "-c", TRAINING], cwd=tmp_path, env=os.environ | empty, check=True)
    assert (tmp_path / "first/model.onnx").is_file()


@pytest.mark.parametrize("backbone", ["light", f"light:{CHINESE}"])
@pytest.mark.parametrize("layers", [0, 2])
def test_any_number_of_blocks_starts_from_the_shipped_table(monkeypatch, tmp_path, backbone, layers):
    tiny.offline_hub(monkeypatch, tmp_path)
    hardware = Hardware.detect()
    recipe = settle(resolve("bce", backbone=backbone, layers=layers), tiny.sample().texts, hardware)
    light = new_classifier(recipe, 3, hardware)[0].backbone
    assert (recipe.model.source, recipe.model.revision, len(light.blocks)) == (CHINESE, COMMIT, layers)
    assert torch.equal(light.table, load_file(SHIPPED / "table.safetensors")["table"])


@pytest.mark.parametrize("settings", [{"width": 256}, {"revision": "0" * 40}])
def test_a_greater_width_or_commit_comes_from_the_hub(monkeypatch, tmp_path, settings):
    tiny.offline_hub(monkeypatch, tmp_path)
    with pytest.raises(UserError, match=r"bert-base-chinese cannot be downloaded.*light:FOLDER"):
        train("sample/train", settings=settings)


def test_the_shipped_files_are_those_of_the_real_encoder(tmp_path):
    try:
        store_embeddings(tmp_path)
    except BackboneError as error:
        if "cannot be downloaded" not in str(error):
            raise
        pytest.skip(f"needs {CHINESE} from the Hugging Face Hub")
    assert (tmp_path / "tokenizer.json").read_bytes() == (SHIPPED / "tokenizer.json").read_bytes()
    made, shipped = (load_file(folder / "table.safetensors")["table"].float() for folder in (tmp_path, SHIPPED))
    assert (made - shipped).abs().mean() < 0.05  # of a step: another CPU rounds a few entries the other way
