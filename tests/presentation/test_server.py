"""The review's server and its files, without a browser."""

import csv
import io
import json
import shutil
from itertools import count

import numpy as np
import pytest
from fake_audit import fake_audit, fake_results
from PIL import Image
from tiny_sources import write_files

from ghost.presentation.server import make_app
from ghost.presentation.session import ReviewSession
from ghost.steps.decode import decode

NUMBERS = count()


class Server:
    def __init__(self, folder):
        self.file = folder / "decisions.csv"
        self.session = ReviewSession(folder, self.file)
        self.client = make_app(self.session, "secret").test_client()

    def post(self, reviewer, *changes, origin="http://localhost", **others):
        message = {"audit": self.session.key, "reviewer": reviewer, "name": reviewer.title()}
        message |= {"run": "", "version": 0, "changes": changes, "claim": None} | others
        return self.client.post("/secret/exchange", json=message, headers={"Origin": origin})

    def saved(self):
        with self.file.open(newline="") as file:
            return {row["id"]: row["action"] for row in csv.DictReader(file)}


def change(reviewer, image, action, replaces=None, label=""):
    stamps = {
        "stamp": f"{reviewer}.{next(NUMBERS)}",
        "replaces": replaces["stamp"] if replaces else "",
    }
    return {"id": image, "action": action, "label": label, **stamps}


def test_it_gives_only_its_images_and_hears_only_its_page(tmp_path):
    photos = tmp_path / "photos"
    write_files(photos, ["cat/a.png", "cat/b.png", "dog/c.png"])
    Image.new("L", (8, 8), 7).save(photos / "cat/a.png")
    server = Server(fake_results(decode(str(photos), tmp_path / "audit").folder))
    client, good = server.client, change("a", "cat/a.png", "drop")
    assert client.get("/secret/full/0").data == (photos / "cat/a.png").read_bytes()
    for path in ("/", "/full/0", "/secret/full/3", "/secret/full/-1", "/secret/work/index.arrow"):
        assert client.get(path).status_code == 404
    assert client.get("/secret/", headers={"Host": "example.test"}).status_code == 400
    for origin in ("http://localhost:1", "null", ""):
        assert server.post("a", good, origin=origin).status_code == 403
    for bad in ({"id": "owl/9.png"}, {"action": "relabel", "label": "fox"}, {"action": "burn"}):
        assert server.post("a", good, change("a", "cat/b.png", "drop") | bad).status_code == 400
    assert "audited again" in server.post("a", good, audit="another").text
    assert not server.file.exists()

    shutil.copyfile(photos / "dog/c.png", photos / "cat/a.png")
    assert np.all(np.asarray(Image.open(io.BytesIO(client.get("/secret/full/0").data))) == 7)


def test_a_change_must_name_what_it_replaces_and_both_sides_outlive_a_restart(tmp_path):
    server, first = Server(fake_audit(tmp_path)), change("a", "train/0", "keep")
    server.post("a", first)
    server.post("b", change("b", "train/0", "drop"), change("b", "train/1", "drop"))
    history = tmp_path / "decisions.history.jsonl"
    with history.open("a") as file:
        file.write('{"id": "train/2", "act')  # as a kill leaves it
    before = history.read_text()

    server = Server(tmp_path)
    assert server.post("b").json["clashes"] == [["train/0", "drop", ""]]
    assert server.saved() == {"train/0": "keep", "train/1": "drop"}
    assert server.post("b", change("b", "train/0", "drop", first)).json["clashes"] == []
    assert server.post("a", first).json["clashes"] == [["train/0", "keep", ""]]
    assert server.saved()["train/0"] == "drop"
    assert history.read_text().startswith(before)
    lines = [json.loads(line) for line in history.read_text().splitlines() if line.endswith("}")]
    assert [(line["by"], line["taken"]) for line in lines] == [
        ("A", True),
        ("B", False),
        ("B", True),
        ("B", True),
    ]
    assert all(line["time"] for line in lines)


def test_one_who_agreed_is_told_when_the_decision_is_undone(tmp_path):
    server, first = Server(fake_audit(tmp_path)), change("a", "train/0", "drop")
    server.post("a", first)
    assert server.post("b", change("b", "train/0", "drop")).json["clashes"] == []
    server.post("a", change("a", "train/0", None, first))
    assert server.post("b").json["clashes"] == [["train/0", "drop", ""]]


def test_an_edit_by_hand_is_followed_and_kept_and_told_to_those_it_overrules(tmp_path):
    server = Server(fake_audit(tmp_path))
    server.post("a", change("a", "train/0", "keep"))
    server.file.write_text(typed := "id,action,label,note\ntrain/5,drop,,asked twice\n")
    reply = server.post("a", change("a", "train/1", "keep")).json
    assert reply["clashes"] == [["train/0", "keep", ""]]
    assert server.saved() == {"train/5": "drop", "train/1": "keep"}
    assert (tmp_path / "decisions.before-1.csv").read_text() == typed


def test_a_change_is_not_confirmed_unless_it_is_on_disk(tmp_path):
    server, wanted = Server(fake_audit(tmp_path)), change("a", "train/0", "keep")
    (blocked := tmp_path / "decisions.history.jsonl").mkdir()
    assert "cannot write" in server.post("a", wanted).text
    blocked.rmdir()
    assert server.post("a", wanted).json["decisions"] == [
        ["train/0", "keep", "", wanted["stamp"], "A"]
    ]


@pytest.mark.parametrize(("seconds", "held"), [(10, [[1, "A"], [2, "A"]]), (-1, [])])
def test_the_first_to_claim_an_image_holds_it_for_a_while(tmp_path, monkeypatch, seconds, held):
    monkeypatch.setattr("ghost.presentation.session.CLAIM_SECONDS", seconds)
    server = Server(fake_audit(tmp_path))
    server.post("a", claim=[1, 2])
    assert server.post("b", claim=[2, 3]).json["held"] == held
    assert [2, "B"] not in server.post("a", claim=[1, 2]).json["held"]
