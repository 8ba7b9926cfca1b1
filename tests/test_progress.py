import sys

import numpy as np
import pytest
from audits import write_source

import ghost
from ghost import progress
from ghost.log import quietly


def halfway(monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    monkeypatch.setattr(progress, "SECONDS_TO_A_BAR", 0)
    shares = [0.25]
    report = progress.Progress("Decoding", lambda: shares[-1])
    shares.append(0.5)
    report()


def test_a_terminal_gets_a_bar_and_a_log_gets_lines(monkeypatch, capsys):
    halfway(monkeypatch, is_terminal=True)
    out, err = capsys.readouterr()
    assert not out and "\rDecoding:  25%|" in err
    halfway(monkeypatch, is_terminal=False)
    assert tuple(capsys.readouterr()) == ("Decoding: 50%, about 2 seconds left\n", "")


@pytest.mark.parametrize("is_terminal", [True, False])
def test_quiet_shows_neither(monkeypatch, capsys, is_terminal):
    with quietly(True):
        halfway(monkeypatch, is_terminal)
    assert tuple(capsys.readouterr()) == ("", "")


@pytest.mark.slow
def test_a_quiet_audit_and_its_workers_print_nothing(tmp_path, capfd, real_workers):
    source, features = write_source(tmp_path, np.arange(30) % 3)
    settings = {"features": features, "seeds": 1, "epochs": 1, "self_check": False}
    assert len(ghost.audit(source, tmp_path / "out", quiet=True, **settings)) == 30
    assert tuple(capfd.readouterr()) == ("", "")
