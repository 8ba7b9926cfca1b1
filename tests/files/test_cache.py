import os

import numpy as np
import pytest

from ghost.errors import GhostError
from ghost.files import cache
from ghost.files.cache import ResultCache, caching_in, joint_keys, results_folder

KEYS = np.array([7, 2**64 - 1, 3], np.uint64)
VALUES = [b"seven" * 20, b"", b"three"]


@pytest.fixture(autouse=True)
def usual_limit(monkeypatch):
    monkeypatch.delenv("GHOST_CACHE_GB", raising=False)


def fill(*kind, values=VALUES):
    with ResultCache(*kind) as results:
        for key, value in zip(KEYS, values, strict=False):
            results.add(key, value)


def test_a_result_comes_back_only_for_its_kind_and_its_code(tmp_path, monkeypatch):
    with caching_in(tmp_path):
        fill("a", 1)
        assert ResultCache("a", 1).get(np.append(KEYS, np.uint64(4))) == [*VALUES, None]
        assert ResultCache("a", 2).get(KEYS) == [None] * 3
        with monkeypatch.context() as patch:
            patch.setattr(cache, "_code_key", lambda: "another release")
            assert ResultCache("a", 1).get(KEYS) == [None] * 3
    assert ResultCache("a", 1).get(KEYS) == [None] * 3


def test_a_damaged_file_gives_the_right_value_or_none(tmp_path):
    with caching_in(tmp_path):
        fill("a")
        (path,) = results_folder(tmp_path).iterdir()
        sound, misses = path.read_bytes(), 0
        for place in range(0, len(sound), 7):
            path.write_bytes(sound[:place] + bytes([sound[place] ^ 4]) + sound[place + 1 :])
            found = ResultCache("a").get(KEYS)
            assert all(x in (None, value) for x, value in zip(found, VALUES, strict=True))
            misses += None in found
        assert misses > 20


def test_only_missing_records_are_computed(tmp_path):
    asked = []

    def halves(keys):
        def compute(places):
            asked.append(keys[places].tolist())
            return keys[places] / 2

        return ResultCache("a").records(keys, np.dtype(float), compute).tolist()

    with caching_in(tmp_path):
        assert halves(np.array([4, 6], np.uint64)) == [2, 3]
        assert halves(np.array([6, 1, 4], np.uint64)) == [3, 0.5, 2]
        assert halves(np.array([], np.uint64)) == []
    assert asked == [[4, 6], [1]]


def test_what_went_longest_without_use_makes_room(tmp_path, monkeypatch):
    monkeypatch.setenv("GHOST_CACHE_GB", "0.001")
    with caching_in(tmp_path):
        for kind in range(4):
            fill(kind, values=[bytes(240_000)] * 3)  # one audit gets a quarter of the room
            (path,) = results_folder(tmp_path).glob(f"{ResultCache(kind).kind}-*")
            os.utime(path, (kind, kind))
        assert ResultCache(0).get(KEYS) == [bytes(240_000), None, None]
        fill(4, values=[bytes(240_000)])
        assert [kind for kind in range(5) if ResultCache(kind).is_empty] == [1]


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_nothing_goes_into_a_folder_that_others_can_open(tmp_path):
    with caching_in(tmp_path):
        assert results_folder(tmp_path).stat().st_mode & 0o777 == 0o700
    results_folder(tmp_path).chmod(0o755)
    with caching_in(tmp_path):
        fill("a")
    assert not any(results_folder(tmp_path).iterdir())


def test_a_limit_that_is_no_number_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("GHOST_CACHE_GB", "2GB")
    with pytest.raises(GhostError, match="number of gigabytes"), caching_in(tmp_path):
        pass


def test_a_pairs_key_depends_on_its_order():
    first, second = np.meshgrid(KEYS, KEYS)
    assert len(np.unique(joint_keys(first, second))) == 9
