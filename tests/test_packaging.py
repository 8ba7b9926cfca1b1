"""The package away from its checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from audits import ROOT, can_unshare

from ghost.files.arrow import read_arrow

pytestmark = pytest.mark.slow

PIP = [sys.executable, "-m", "pip", "-q"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]
PACKAGED = {"ghost": "ghost", "kernels": "ghost/kernels", "workflow": "ghost/workflow"}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in PACKAGED:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("Snakefile", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        subprocess.run([*git, *step], check=True)
    return folder


def wheel(repository, scratch):
    clone = shutil.copytree(repository, scratch / "clone")
    subprocess.run([*PIP, "wheel", *OFFLINE, "-w", scratch, clone], check=True)
    return next(scratch.glob("*.whl"))


def git_url(repository, scratch):
    return f"git+{repository.as_uri()}"


@pytest.fixture(scope="module", params=[wheel, git_url])
def environment(request, repository, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("install")
    environment = scratch / "my env"
    venv.create(environment, symlinks=True)
    [packages] = environment.glob("lib/*/site-packages")
    # Our own environment lends the dependencies, but not its editable ghost.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    install = ["--python", environment / "bin/python", "install", "--ignore-installed", *OFFLINE]
    subprocess.run([*PIP, *install, request.param(repository, scratch)], check=True)
    return environment


def test_every_file_is_installed(environment, repository):
    [packages] = environment.glob("lib/*/site-packages")
    for source, installed in PACKAGED.items():
        files = (f.relative_to(repository / source) for f in (repository / source).rglob("*.*"))
        assert [f for f in files if not (packages / installed / f).exists()] == []
    assert not (packages / "kernels").exists()


@pytest.mark.parametrize("environment", [wheel], indirect=True)
def test_an_installed_copy_audits_the_sample(environment, repository, tmp_path):
    command = [environment / "bin/ghost", "audit", "fashion-sample", "--out", "my audit"]
    command += ["--seeds=1", "--epochs=1", "--no-self-check"]
    no_network = ["unshare", "-n"] if can_unshare("-n") else []
    bare = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path)}
    done = subprocess.run([*no_network, *command], cwd=tmp_path, env=bare, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert len(read_arrow(tmp_path / "my audit" / "audit.arrow")[0]) == 3_500

    dry_run = [environment / "bin/python", "-P", "-m", "snakemake", "-n"]
    dry_run += ["results/fashion-sample/sanity.png"]
    checkout = shutil.copytree(repository, tmp_path / "checkout")
    done = subprocess.run(dry_run, cwd=checkout, env=bare, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
