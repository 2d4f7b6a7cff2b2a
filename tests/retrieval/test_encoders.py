import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from skillsurface import Router
from skillsurface.errors import SettingsError
from skillsurface.retrieval.index.encoders import load_encoder
from skillsurface.retrieval.index.hub import REVISIONS, cached, fetch
from skillsurface.settings import DEFAULT_ENCODER
from support.folders import write_file, write_kitchen

TASKS = ["which wine goes with fish", "how long should my dough rise", "salt for pickles"]


@pytest.fixture
def empty_hub():
    """A hub that has no models, and the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_error(404)

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def route(root, **environment):
    command = [sys.executable, "-m", "skillsurface", "route", TASKS[0], "--skills", root, "--json"]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True)
    return json.loads(done.stdout), done.stderr


def test_with_no_model_to_be_had_it_routes_lexically_says_so_and_asks_once(tmp_path, empty_hub):
    url, asked = empty_hub
    root = write_kitchen(tmp_path / "skills")
    environment = {
        "HF_ENDPOINT": url,
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "SKILLSURFACE_CACHE": str(tmp_path / "cache"),
    }
    for expect_request in (True, False):
        asked.clear()
        answer, warnings = route(root, **environment)
        assert (answer["retrieval"], answer["selected"][0]) == ("lexical", "wine-pairing")
        assert "Routing by words alone" in warnings
        assert bool(asked) == expect_request


def test_a_downloaded_model_works_offline(tmp_path, empty_hub):
    url, asked = empty_hub
    assert load_encoder(DEFAULT_ENCODER)
    answer, warnings = route(write_kitchen(tmp_path), HF_ENDPOINT=url)
    assert (answer["retrieval"], warnings, asked) == ("full", "", [])


@pytest.mark.parametrize("beforehand", ["router.index()", ""])
def test_a_thread_routes_after_the_main_one_has_ended(tmp_path, beforehand):
    program = f"""
import sys, threading
from skillsurface import Router
router = Router.load(sys.argv[1])
{beforehand}
def route():
    threading.main_thread().join()
    print(*router.route("Suggest a wine to go with this dish. " * 30).selected[:1])
threading.Thread(target=route).start()
"""
    command = [sys.executable, "-c", program, write_kitchen(tmp_path)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "wine-pairing", done.stderr


def test_an_onnx_model_loads_from_a_folder():
    _, tokenizer = fetch(DEFAULT_ENCODER, ("onnx/model_quantized.onnx", "tokenizer.json"))
    assert (
        load_encoder(str(tokenizer.parent)).encode("wine") == load_encoder(DEFAULT_ENCODER).encode("wine")
    ).all()


def test_a_model_replaced_in_its_folder_embeds_again(tmp_path):
    _, tokenizer = fetch(DEFAULT_ENCODER, ("onnx/model_quantized.onnx", "tokenizer.json"))
    model, root = shutil.copytree(tokenizer.parent, tmp_path / "model"), write_kitchen(tmp_path / "skills")
    for moment, indexes in ((1, 1), (1, 1), (2, 2)):
        os.utime(model / "onnx/model_quantized.onnx", (moment, moment))
        Router.load(root, encoder=str(model), cache=tmp_path / "cache").index()
        assert len(list(tmp_path.glob("cache/libraries/*/vectors-*"))) == indexes


def test_another_model_names_the_extra_that_it_needs(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(SettingsError, match=r'pip install ".\[sentence-transformers\]"'):
        load_encoder("some/other-model")


def test_sentence_transformers_agrees_with_the_onnx_path(tmp_path):
    pytest.importorskip("sentence_transformers", reason="the sentence-transformers extra is not installed")
    name = "sentence-transformers/all-MiniLM-L6-v2"
    by_onnx, by_torch = Router.load(write_kitchen(tmp_path)), Router.load(tmp_path, encoder=name)
    for task in TASKS:
        assert load_encoder(name).encode(task) @ load_encoder(DEFAULT_ENCODER).encode(task) > 0.98
        assert by_torch.route(task).selected == by_onnx.route(task).selected != ()
        assert by_torch.route(task).ranked[0].score == pytest.approx(
            by_onnx.route(task).ranked[0].score, abs=0.08
        )


@pytest.mark.parametrize("variable", ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"])
def test_the_hubs_cache_is_found_and_a_damaged_one_counts_as_empty(tmp_path, monkeypatch, variable):
    monkeypatch.delenv("HF_HUB_CACHE", raising=False)
    monkeypatch.setenv(variable, str(tmp_path))
    model = write_file(tmp_path / "models--a--b" / "snapshots" / "abc" / "model.onnx", "")
    reference = write_file(tmp_path / "models--a--b" / "refs" / "main", "abc")
    assert cached("a/b", ["model.onnx"]) == [model]
    reference.write_bytes(b"\xff\xfe")
    assert cached("a/b", ["model.onnx"]) == []


def test_the_default_model_is_its_pinned_revision_wherever_main_points(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    folder = tmp_path / f"models--{DEFAULT_ENCODER.replace('/', '--')}"
    write_file(folder / "refs" / "main", "newer")
    write_file(folder / "snapshots" / "newer" / "model.onnx", "")
    assert cached(DEFAULT_ENCODER, ["model.onnx"]) == []
    pinned = write_file(folder / "snapshots" / REVISIONS[DEFAULT_ENCODER] / "model.onnx", "")
    assert cached(DEFAULT_ENCODER, ["model.onnx"]) == [pinned]


def test_another_revision_embeds_again(tmp_path, monkeypatch):
    root = write_kitchen(tmp_path / "skills")
    Router.load(root, cache=tmp_path / "cache").index()
    monkeypatch.setitem(REVISIONS, DEFAULT_ENCODER, "newer")
    Router.load(root, cache=tmp_path / "cache").index()
    assert len(list(tmp_path.glob("cache/libraries/*/vectors-*"))) == 2


def test_the_multilingual_encoder_matches_across_languages(tmp_path):
    pytest.importorskip("sentence_transformers", reason="the sentence-transformers extra is not installed")
    router = Router.load(write_kitchen(tmp_path), encoder="multilingual")
    assert router.route("この料理に合うワインを教えて").selected[0] == "wine-pairing"
