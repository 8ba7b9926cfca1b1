import gzip
import hashlib
import io
import pickle
import shutil
import subprocess
import tarfile
from collections import Counter

import numpy as np
import pytest
from scipy.io import savemat
from tiny_sources import column, contents, pixels, write_files
from typer.testing import CliRunner

from ghost.cli import app
from ghost.errors import GhostError
from ghost.formats import debian
from ghost.formats.builtin import BUILTINS, IDX_FILES
from ghost.formats.fetch import cache_folder, fetch
from ghost.steps.decode import decode

SAMPLE = {file: (fetch("fashion-sample") / file).read_bytes() for file in IDX_FILES}
HAS_APT = debian.has_apt()


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch, serve):
    """A folder on loopback that stands in for every mirror; the sample is the full IDX sets."""
    root = tmp_path / "mirror"
    root.mkdir()
    url = serve(root) + "/"
    for name in ("fashion", "mnist", "svhn", "cifar10"):
        local = BUILTINS[name]._replace(mirrors=(url + "gone/", url))
        if local.format == "idx":
            local = local._replace(checksums=BUILTINS["fashion-sample"].checksums)
        monkeypatch.setitem(BUILTINS, name, local)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("GHOST_DATA", raising=False)
    monkeypatch.setattr(debian, "has_apt", lambda: False)
    monkeypatch.setattr(debian, "INSTALLED", tmp_path / "installed")
    return root


def publish(mirror, name, files):
    write_files(mirror, files)
    assert files.keys() == BUILTINS[name].checksums.keys()
    checksums = {file: hashlib.md5(content).hexdigest() for file, content in files.items()}
    BUILTINS[name] = BUILTINS[name]._replace(checksums=checksums)


def test_the_sample_is_balanced_and_real(tmp_path):
    result = CliRunner().invoke(app, ["decode", "fashion-sample", "--out", str(tmp_path / "cli")])
    assert "3,500 images (3,000 train, 500 test) in 10 classes" in result.output
    store = decode("fashion-sample", tmp_path / "out")
    assert store.images.shape == (3500, 28, 28, 1)
    assert set(Counter(store.labels[store.is_train].tolist()).values()) == {300}
    assert column(store, "label")[:4] == ["Ankle boot", "T-shirt/top", "T-shirt/top", "Dress"]
    assert (store.classes[0], column(store, "id")[3000]) == ("T-shirt/top", "test/0")


def test_a_download_tries_the_next_mirror_and_is_cached(tmp_path, mirror):
    write_files(mirror, SAMPLE)
    receipt = tmp_path / "receipt.txt"
    assert CliRunner().invoke(app, ["fetch", "mnist", "--receipt", str(receipt)]).exit_code == 0
    assert len(receipt.read_text().splitlines()) == 4
    shutil.rmtree(mirror)
    assert contents(fetch("mnist")) == SAMPLE


def test_a_damaged_cache_is_downloaded_again(mirror):
    write_files(mirror, SAMPLE)
    write_files(fetch("mnist"), {IDX_FILES[1]: b"rot"})
    assert contents(fetch("mnist")) == SAMPLE


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (None, "HTTP 404"),
        (SAMPLE[IDX_FILES[3]][:-20], "is corrupt"),
        (b"<html>Log in</html>", "is corrupt"),
        (gzip.compress(b"other labels"), "is corrupt"),
    ],
    ids=["missing", "cut", "portal", "altered"],
)
def test_a_bad_download_leaves_nothing(tmp_path, mirror, last, message):
    write_files(mirror, {file: x for file, x in (SAMPLE | {IDX_FILES[3]: last}).items() if x})
    result = CliRunner().invoke(app, ["fetch", "mnist", "--receipt", str(tmp_path / "receipt")])
    assert isinstance(result.exception, GhostError)
    assert message in str(result.exception)
    assert "GHOST_DATA" in str(result.exception)
    assert not list(cache_folder().iterdir())
    assert not (tmp_path / "receipt").exists()


def test_ghost_data_is_checked_by_content_and_never_replaced(tmp_path, mirror, monkeypatch):
    write_files(mirror, SAMPLE)
    anew = {file: gzip.compress(gzip.decompress(content), 1) for file, content in SAMPLE.items()}
    folder = write_files(tmp_path / "given/mnist", anew)
    monkeypatch.setenv("GHOST_DATA", str(folder.parent))
    assert fetch("mnist") == folder
    write_files(folder, {IDX_FILES[0]: b"rot"})
    with pytest.raises(GhostError, match=f"{IDX_FILES[0]} is corrupt"):
        fetch("mnist")
    assert (folder / IDX_FILES[0]).read_bytes() == b"rot"


def test_debian_s_installed_package_is_used():
    write_files(debian.INSTALLED, SAMPLE)
    assert fetch("fashion") == debian.INSTALLED


@pytest.mark.skipif(not HAS_APT, reason="needs apt-get and dpkg-deb")
def test_apt_gets_the_package_when_the_system_has_no_lists(tmp_path, mirror, monkeypatch):
    control = f"Package: {debian.PACKAGE}\nVersion: 1\nArchitecture: all\nDescription: sample\n"
    package = write_files(tmp_path / "package", {"DEBIAN/control": control.encode()})
    (package / "DEBIAN").chmod(0o755)
    write_files(package / debian.INSTALLED.relative_to("/"), SAMPLE)
    subprocess.run(["dpkg-deb", "-Znone", "-b", package, mirror / "a.deb"], check=True)
    deb = (mirror / "a.deb").read_bytes()
    entry = f"Filename: ./a.deb\nSize: {len(deb)}\nSHA256: {hashlib.sha256(deb).hexdigest()}\n"
    system = tmp_path / "system"
    settings = {
        "apt.conf": f'Dir "{system}/"; Acquire::http::Proxy "DIRECT";',
        "etc/apt/sources.list": f"deb [trusted=yes] {BUILTINS['fashion'].mirrors[1]} ./\n",
        "var/lib/dpkg/status": "",
    }
    write_files(system, {name: text.encode() for name, text in settings.items()})
    monkeypatch.setenv("APT_CONFIG", str(system / "apt.conf"))
    monkeypatch.setattr(debian, "has_apt", lambda: True)
    with pytest.raises(GhostError, match=f"apt: .*{debian.PACKAGE}"):
        fetch("fashion")
    (mirror / "Packages").write_text(control + entry)
    assert contents(fetch("fashion")) == SAMPLE
    assert [path.name for path in cache_folder().iterdir()] == ["fashion"]
    assert contents(system).keys() == settings.keys()


def test_svhn_stores_images_last_and_zero_as_ten(tmp_path, mirror):
    images = np.stack([pixels(str(i), 32) for i in range(5)])
    files = {}
    for split, rows, digits in (("train", images[:3], [10, 1, 9]), ("test", images[3:], [5, 10])):
        file = io.BytesIO()
        savemat(file, {"X": rows.transpose(1, 2, 3, 0), "y": np.array(digits, np.uint8)[:, None]})
        files[f"{split}_32x32.mat"] = file.getvalue()
    publish(mirror, "svhn", files)
    store = decode("svhn", tmp_path / "out")
    assert (column(store, "label"), store.labels.tolist()) == (list("01950"), [0, 1, 9, 5, 0])
    assert np.array_equal(store.images, images)


def cifar_archive(images):
    names = [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]
    members = {"batches.meta": pickle.dumps({}), "readme.html": b"<html>"}
    for i in (3, 5, 2, 1, 4, 0):
        planes = np.concatenate([images[i, ..., channel].ravel() for channel in range(3)])
        members[names[i]] = pickle.dumps({"data": planes[None], "labels": [9 - i]}, protocol=2)
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(f"cifar-10-batches-py/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return {"cifar-10-python.tar.gz": file.getvalue()}


def test_cifar10_is_read_in_batch_order_and_only_after_its_checksum(tmp_path, mirror, monkeypatch):
    images = np.stack([pixels(str(i), 32) for i in range(6)])
    archive = cifar_archive(images)
    with monkeypatch.context() as patch, pytest.raises(GhostError, match="corrupt"):
        patch.setenv("GHOST_DATA", str(write_files(tmp_path / "given/cifar10", archive).parent))
        patch.setattr(pickle, "load", None)
        decode("cifar10", tmp_path / "out")
    publish(mirror, "cifar10", archive)
    store = decode("cifar10", tmp_path / "out")
    assert column(store, "label") == ["truck", "ship", "horse", "frog", "dog", "deer"]
    assert column(store, "split") == ["train"] * 5 + ["test"]
    assert np.array_equal(store.images, images)
