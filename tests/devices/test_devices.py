"""Choosing among pretended cards."""

import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from threading import get_ident
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from audits import prepared, request_for, write_source

from ghost.devices import choice as device
from ghost.devices.choice import claim_device
from ghost.devices.precision import best_dtype
from ghost.errors import NoFreeGpu
from ghost.results.plan import ENSEMBLE
from ghost.steps import pool, train
from ghost.workers import WorkerPool

FAULTS = {"old": "no kernel image is available", "taken": "device(s) is/are busy or unavailable"}


@pytest.fixture
def cards(monkeypatch, tmp_path):
    """A list to fill with each card's state."""
    states = []

    def run_a_kernel(gpu):
        if states[gpu] in FAULTS:
            raise RuntimeError(f"CUDA error: {FAULTS[states[gpu]]}\nFor debugging consider...")

    pretended = {
        "is_available": lambda: True,
        "device_count": lambda: len(states),
        "get_device_properties": lambda gpu: SimpleNamespace(uuid=gpu),
        "mem_get_info": lambda gpu: (2**28 if states[gpu] == "full" else 2**34, 2**34),
        "memory_reserved": lambda gpu: 0,
        "set_device": lambda gpu: None,
    }
    for name, function in pretended.items():
        monkeypatch.setattr(torch.cuda, name, function)
    monkeypatch.setattr(device, "_run_a_kernel", run_a_kernel)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    return states


def test_jobs_pass_over_unusable_cards_and_take_the_rest_in_turn(cards):
    cards += ["old", "free", "full", "taken", "free"]
    with claim_device("auto") as a, claim_device("auto") as b, claim_device("auto") as c:
        assert [a.index, b.index, c.index] == [1, 4, 1]
    assert device.choose_device("cuda").index == 1


@pytest.mark.parametrize(("state", "cause"), [*FAULTS.items(), ("full", "only 256 MB free")])
def test_with_no_usable_card_auto_says_why_and_cuda_refuses(cards, capsys, state, cause):
    cards.append(state)
    assert device.choose_device("auto").type == "cpu"
    assert cause in capsys.readouterr().err
    with pytest.raises(NoFreeGpu) as refusal:
        device.choose_device("cuda")
    assert cause in str(refusal.value)


def test_a_job_waits_for_an_exclusive_card_that_another_of_ours_holds(cards, monkeypatch):
    cards.append("free")
    is_waiting = threading.Event()
    monkeypatch.setattr(device.time, "sleep", lambda _: is_waiting.set())
    with ThreadPoolExecutor() as others:
        with claim_device("auto"):
            cards[0] = "taken"
            second = others.submit(device.choose_device, "auto")
            assert is_waiting.wait(60)
            cards[0] = "free"
        assert second.result().type == "cuda"


class ThreadsAsWorkers(WorkerPool):
    submit = ThreadPoolExecutor.submit


def test_the_audit_itself_trains_what_its_workers_get_no_card_for(tmp_path, monkeypatch, capsys):
    def exclusive(choice, fall_back):
        if not fall_back:
            raise NoFreeGpu("busy")
        return claim_device("cpu")

    source, features = write_source(tmp_path, np.arange(60) % 3)
    prepared(source, tmp_path / "out", features, epochs=1)
    monkeypatch.setattr(train, "claim_device", exclusive)
    training = pool.Training(tmp_path / "out", request_for(source, features, seeds=2))
    training.pool = ThreadsAsWorkers(1)
    with training.running(ENSEMBLE):
        pass
    assert training.missing(ENSEMBLE) == []
    assert "seeds 0, 1 on the CPU" in capsys.readouterr().out


def test_apples_gpu_serves_features_alone(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    with claim_device("auto", mps=True) as features, claim_device("auto") as training:
        assert (features.type, best_dtype(features), training.type) == ("mps", torch.float32, "cpu")
    with claim_device("cpu", mps=True) as asked:
        assert asked.type == "cpu"


@pytest.mark.parametrize(
    ("capability", "dtype"), [((6, 1), "float32"), ((7, 5), "float16"), ((8, 0), "bfloat16")]
)
def test_no_card_emulates_bfloat16(monkeypatch, capability, dtype):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert best_dtype(torch.device("cuda", 0)) == getattr(torch, dtype)


def test_seeds_begun_early_leave_a_core_free_and_are_trained_once(tmp_path, monkeypatch):
    source, features = write_source(tmp_path, np.arange(60) % 3)
    prepared(source, tmp_path / "out", features, epochs=1)
    jobs = []

    def note(_, role, numbers, *arguments, **options):
        jobs.append((get_ident(), numbers))

    monkeypatch.setattr(train, "train_runs", note)
    training = pool.Training(tmp_path / "out", request_for(source, features, seeds=20, cores=2))
    with ThreadsAsWorkers(2) as training.pool:
        training.begin(ENSEMBLE)
        assert not wait(training.jobs, 60).not_done
        assert len({thread for thread, _ in jobs}) == 1
        with training.running(ENSEMBLE):
            assert len(jobs) == 9
    assert [len(numbers) for _, numbers in jobs[:9]] == [5, 4, 3, 2, 2, 1, 1, 1, 1]
    assert [number for _, numbers in jobs[:9] for number in numbers] == list(range(20))
