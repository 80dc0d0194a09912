"""A Hub that works, never answers or breaks off: a server on the loopback address."""

import hashlib
import json
import os
import select
import shutil
import socket
import socketserver
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
import tiny
import torch
from huggingface_hub import constants
from safetensors.torch import load_file

from legal_lt import Tagger
from legal_lt.data.errors import UserError
from legal_lt.models import hub as hub_module
from legal_lt.tagging.folder.manifest import BUNDLED, FILES, find_model

COMMIT = "c" * 40


class Hub(BaseHTTPRequestHandler):
    "One repository, whose files are `server.files`. Paths with `server.silent` or `server.dropped` in them fail."

    def do_HEAD(self):
        server, path = self.server, self.path.partition("?")[0]
        server.asked.append(path)
        if server.silent and server.silent in path:
            server.over.wait()
            return b""
        if path.endswith(f"/tree/{COMMIT}"):
            sizes = {name: len(data) for name, data in server.files.items()}
            body = json.dumps([{"type": "file", "path": name, "size": sizes[name], "oid": "0"} for name in sizes])
            body = body.encode()
        elif path.startswith("/api/models/") and "/tree/" not in path:
            siblings = [{"rfilename": name} for name in server.files]
            body = json.dumps({"id": "some/model", "sha": COMMIT, "siblings": siblings}).encode()
        else:
            body = server.files.get(path.rpartition("/")[2], b"")
        self.send_response(200 if body else 404)
        if not body:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body[:100] if server.dropped and server.dropped in path else body

    def do_GET(self):
        if body := self.do_HEAD():
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(server):
    with server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    "The server, in the Hub's place, with an empty cache and no proxy."
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Hub)) as server:
        vars(server).update(files={}, asked=[], silent="", dropped="", over=threading.Event())
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        settings = {"ENDPOINT": address, "HUGGINGFACE_CO_URL_TEMPLATE": template, "HF_HUB_OFFLINE": False}
        for name, value in (settings | {"HF_HUB_CACHE": str(tmp_path / "cache")}).items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", address)
        monkeypatch.setattr("transformers.utils.hub._hf_api", None)
        for module in ("file_download", "utils._http"):  # no pause between tries
            monkeypatch.setattr(f"huggingface_hub.{module}.time", SimpleNamespace(**vars(time) | {"sleep": id}))
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        huggingface_hub.close_session()
        yield server
        server.over.set()
        huggingface_hub.close_session()


def files_of(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def block(hub, monkeypatch):
    hub.silent, hub.asked = "/", []
    monkeypatch.setattr(hub_module, "PATIENCE", 0.2)


def test_a_tagger_is_downloaded_once_and_then_needs_no_hub(hub, monkeypatch):
    files = files_of(BUNDLED / "divorce")
    assert files.keys() <= set(FILES)
    hub.files = files | {"modeling.py": b"print('not wanted')"}
    assert files_of(find_model("some/tagger")) == files
    block(hub, monkeypatch)
    assert Tagger.load("some/tagger").labels == Tagger.load("divorce").labels
    assert hub.asked == []


@pytest.mark.parametrize("weights", ["model.safetensors", "pytorch_model.bin"])
@pytest.mark.parametrize("name", ["some/encoder", "light:some/encoder"])
def test_a_backbone_is_downloaded_once_and_then_needs_no_hub(hub, monkeypatch, backbone, tmp_path, name, weights):
    folder = shutil.copytree(backbone("bert"), tmp_path / "bert")
    if not (folder / weights).exists():
        torch.save(load_file(folder / "model.safetensors"), folder / weights)
        (folder / "model.safetensors").unlink()
    hub.files = files_of(folder)
    first = tiny.quick("bce", name)
    shutil.rmtree(tmp_path / "cache/models--some--encoder/.no_exist")  # a cache that `hf download` filled has none
    block(hub, monkeypatch)
    assert tiny.quick("bce", name).manifest.recipe == first.manifest.recipe
    assert first.manifest.recipe.model.revision == COMMIT
    assert hub.asked == []
    assert "Thread-auto_conversion" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.parametrize("load", [Tagger.load, lambda name: tiny.quick("bce", name)], ids=["tagger", "backbone"])
def test_a_silent_hub_is_given_up_and_the_ways_out_are_named(hub, monkeypatch, load):
    block(hub, monkeypatch)
    with pytest.raises(UserError, match=r"127\.0\.0\.1:\d+ does not answer.*HF_ENDPOINT") as error:
        load("some/model")
    assert "folder" in str(error.value)


def test_a_hub_that_falls_silent_is_given_up(hub, monkeypatch):
    hub.files, hub.silent = files_of(BUNDLED / "divorce"), "/tree/"
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.2)
    with pytest.raises(UserError, match="HF_ENDPOINT"):
        find_model("some/tagger")


def test_a_timeout_of_years_is_no_obstacle(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    hub.files = files_of(BUNDLED / "divorce")
    assert files_of(find_model("some/tagger")) == hub.files


def test_a_model_that_the_hub_lacks(hub):
    with pytest.raises(UserError, match="has no such model"):
        find_model("some/tagger")


@pytest.mark.parametrize("file", ["model.safetensors", "tokenizer.json"])
@pytest.mark.parametrize("kind", ["tagger", "backbone"])
def test_a_dropped_download_is_a_message_and_the_next_try_finishes_it(hub, backbone, kind, file):
    load = Tagger.load if kind == "tagger" else lambda name: tiny.quick("bce", name)
    hub.files, hub.dropped = files_of(BUNDLED / "divorce" if kind == "tagger" else backbone("bert")), file
    with pytest.raises(UserError, match=r"kept for the next try.*HF_ENDPOINT"):
        load("some/model")
    hub.dropped = ""
    assert load("some/model").labels


@pytest.mark.parametrize("name", ["models/divorse", "./models/divorse", "divorse"])
def test_a_mistyped_folder_is_not_looked_for_on_the_hub(hub, monkeypatch, tmp_path, name):
    monkeypatch.chdir(tmp_path)
    Path("models/divorce").mkdir(parents=True)
    Path("models/divorce/legal_lt.json").touch()
    with pytest.raises(UserError, match=r"There is no model.*Did you mean (models.)?divorce\?"):
        find_model(name)
    with pytest.raises(UserError, match="models/bret is not there"):
        tiny.quick("bce", "models/bret")
    assert hub.asked == []


class Socks(socketserver.StreamRequestHandler):
    "A SOCKS5 proxy that takes every connection to `server.hub`."

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        self.rfile.read(10)  # CONNECT, an IPv4 address and a port
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        self.server.used = True
        with socket.create_connection(self.server.hub) as hub:
            other = {hub: self.request, self.request: hub}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)


def test_a_download_goes_through_a_socks_proxy(hub, monkeypatch):
    hub.files = files_of(BUNDLED / "divorce")
    with serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks)) as proxy:
        proxy.hub, proxy.used = hub.server_address, False
        monkeypatch.setenv("all_proxy", f"socks5://127.0.0.1:{proxy.server_address[1]}")
        assert files_of(find_model("some/tagger")) == hub.files
    assert proxy.used


@pytest.mark.parametrize("scheme", ["socks", "socks4", "socks5"])
def test_a_proxy_that_does_not_work_is_a_message(hub, monkeypatch, scheme):
    monkeypatch.setattr(hub_module, "PATIENCE", 0.5)
    with serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), socketserver.BaseRequestHandler)) as proxy:
        monkeypatch.setenv("all_proxy", f"{scheme}://user:secret@127.0.0.1:{proxy.server_address[1]}")
        with pytest.raises(UserError, match="HTTPS_PROXY") as error:
            find_model("some/tagger")
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("light", ["", "light:"])
@pytest.mark.parametrize(
    "change, named",
    [
        ({"hidden_size": "64"}, "hidden_size"),
        ({"num_hidden_layers": None}, "num_hidden_layers"),
        ({"hidden_act": "gelo"}, "gelo"),
        ({"model_type": "bret"}, "bret"),
        ({"num_attention_heads": 5}, "heads"),
        ({"vocab_size": 9}, "word_embeddings"),
    ],
)
def test_a_mistyped_field_of_config_json(backbone, tmp_path, light, change, named):
    config = shutil.copytree(backbone("bert"), tmp_path / "bert") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_bytes()) | change))
    with pytest.raises(UserError, match=r"config\.json") as error:
        tiny.quick("bce", f"{light}{config.parent}")
    assert named in str(error.value)


@pytest.mark.parametrize("change", [{"hidden_size": "64"}, {"hidden_act": "gelo"}])
def test_a_mistyped_field_of_a_saved_backbone(backbone, tmp_path, change):
    tiny.quick("bce", backbone("bert"), out=tmp_path / "m")
    manifest = json.loads((tmp_path / "m/legal_lt.json").read_bytes())
    manifest["transformer"] |= change
    (tmp_path / "m/legal_lt.json").write_text(json.dumps(manifest))
    with pytest.raises(UserError, match=r"damaged.*legal_lt\.json"):
        Tagger.load(tmp_path / "m")
