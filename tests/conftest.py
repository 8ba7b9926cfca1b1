import os
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from uuid import uuid4

import pytest
from hypothesis import settings
from inline_pool import InlinePool

from ghost.workers import WorkerPool

# Tests run side by side, and a second thread would only contend.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Or a test would get what an earlier one computed. The tests of that cache turn it on.
os.environ["GHOST_CACHE_GB"] = "0"

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="module", autouse=True)
def memory_of_a_module(tmp_path_factory):
    """Audits remember their pictures in the user's state folder, which tests must leave alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def memory_of_a_test(monkeypatch):
    """Many tests use the same pictures, and none may remember those of another."""
    monkeypatch.setenv("XDG_STATE_HOME", f"{os.environ['XDG_STATE_HOME']}/{uuid4().hex}")


@pytest.fixture(scope="session", autouse=True)
def training_in_this_process():
    """Audits that run as commands of their own still train in real workers."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ghost.steps.pool.WorkerPool", InlinePool)
        yield


@pytest.fixture
def real_workers(monkeypatch):
    monkeypatch.setattr("ghost.steps.pool.WorkerPool", WorkerPool)


@pytest.fixture
def pretend_bf16(monkeypatch):
    """Sets whether the CPU has bfloat16, which oneDNN can emulate with AVX-512."""
    import torch

    if not (torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()):
        pytest.skip("needs a CPU on which oneDNN has bfloat16")
    return lambda has: monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has)


@pytest.fixture
def serve(monkeypatch):
    """Serves a folder on loopback until the test ends, and gives its URL."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(folder, handler=SimpleHTTPRequestHandler):
        monkeypatch.setattr(handler, "log_message", lambda *_: None)
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=folder))
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def pytest_collection_modifyitems(items):
    """The longest files start first, so that none is left to run alone at the end."""
    longest = ("slurm", "browser", "crashes", "docs", "packaging", "workflow", "triton")
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    ranks = {f"test_{name}": rank for rank, name in enumerate(longest)}
    items.sort(key=lambda item: ranks.get(item.path.stem, len(ranks) + (item.path not in slow)))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device, and this machine has none")
