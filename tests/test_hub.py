"""Downloads, from a server of our own on the loopback interface or from files, and hubconf.py."""

import hashlib
import io
import pickle
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.error import HTTPError

import pytest

import mytorch
from mytorch import hub
from mytorch.utils import model_zoo
from mytorch.utils._progress import Progress


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(hub, "_hub_dir", None)


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests += 1
            self.send_response(404 if "absent" in self.path else 200)
            self.send_header("Content-Length", str(len(served.body) + ("cut" in self.path)))
            self.end_headers()
            self.wfile.write(served.body)

        def log_message(self, *details):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.body, served.requests = b"", 0
        served.url = f"http://127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()


def saved(value, **options):
    mytorch.save(value, file := io.BytesIO(), **options)
    return file.getvalue()


def test_the_cache_folder(monkeypatch, tmp_path):
    assert hub.get_dir() == str(tmp_path / "home/hub")
    monkeypatch.delenv("TORCH_HOME")
    monkeypatch.setenv("XDG_CACHE_HOME", "/caches")
    assert hub.get_dir() == "/caches/torch/hub"
    hub.set_dir(tmp_path)
    assert hub.get_dir() == str(tmp_path)


def test_weights_are_checked_and_downloaded_once(server, tmp_path):
    server.body = saved({"w": mytorch.arange(3)})
    name = f"net-{hashlib.sha256(server.body).hexdigest()[:8]}.pth"
    url = f"{server.url}/v1/{name}?download=1"
    assert hub.load_state_dict_from_url(url, check_hash=True)["w"].tolist() == [0, 1, 2]
    assert model_zoo.load_url(url, map_location="meta")["w"].is_meta and server.requests == 1
    with pytest.raises(RuntimeError, match='expected "0123"'):
        hub.load_state_dict_from_url(url, check_hash=True, file_name="net-0123.pth")
    with pytest.raises(ValueError, match="file_name"):
        hub.load_state_dict_from_url(f"{server.url}/v1/")
    assert [path.name for path in (tmp_path / "home/hub/checkpoints").iterdir()] == [name]


@pytest.mark.parametrize(
    "path, prefix, error",
    [("absent", None, HTTPError), ("cut", None, ConnectionError), ("whole", "00", RuntimeError)],
)
def test_a_failed_download_changes_nothing(server, tmp_path, path, prefix, error):
    server.body, target = b"new", tmp_path / "file"
    target.write_bytes(b"old")
    with pytest.raises(error):
        hub.download_url_to_file(f"{server.url}/{path}", target, prefix, progress=False)
    assert list(tmp_path.iterdir()) == [target] and target.read_bytes() == b"old"
    hub.download_url_to_file(f"{server.url}/whole", target, progress=False)
    assert target.read_bytes() == b"new"


def test_a_zipped_checkpoint_and_weights_only(tmp_path):
    with zipfile.ZipFile(tmp_path / "old.zip", "w") as archive:
        archive.writestr("../old.pth", saved([io.BytesIO], _use_new_zipfile_serialization=False))
    url = (tmp_path / "old.zip").as_uri()
    assert hub.load_state_dict_from_url(url, tmp_path / "cache") == [io.BytesIO]
    with pytest.raises(pickle.UnpicklingError):
        hub.load_state_dict_from_url(url, tmp_path / "cache", weights_only=True)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["cache", "old.zip", "old.zip"]


def test_models_of_a_local_folder(tmp_path):
    (tmp_path / "hub_neighbour.py").write_text("from mytorch.nn import Linear")
    (tmp_path / "hubconf.py").write_text(
        "dependencies = ['numpy']\n"
        "def tiny(size, bias=True):\n"
        "    'A layer.'\n"
        "    from hub_neighbour import Linear\n"
        "    return Linear(size, 1, bias)\n"
    )
    before = list(sys.path)
    layer = hub.load(tmp_path, "tiny", 3, source="local", bias=False)
    assert (layer.in_features, layer.bias) == (3, None)
    assert (hub.list(tmp_path), hub.help(tmp_path, "tiny")) == (["tiny"], "A layer.")
    with pytest.raises(RuntimeError, match=r"Cannot find callable huge.*tiny"):
        hub.load(tmp_path, "huge", source="local")
    (tmp_path / "hubconf.py").write_text("dependencies = ['no_such_package']")
    with pytest.raises(RuntimeError, match="Missing dependencies: no_such_package"):
        hub.load(tmp_path, "tiny", source="local")
    with pytest.raises(NotImplementedError, match="source='local'"):
        hub.load("owner/repository", "tiny")
    assert sys.path == before


def test_progress_without_tqdm(capsys):
    assert list(Progress("ab", total=2, unit_scale=True)) == ["a", "b"]
    assert list(Progress("ab", disable=True)) == ["a", "b"]
    assert capsys.readouterr().err == "\r 50%\r 100%\n"
