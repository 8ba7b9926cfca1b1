"""`--thorough`: the classes' phrases, the model's two halves, and its part in the verdicts."""

import numpy as np
import pytest
import torch
import transformers
from audits import audited, clusters, prepared
from tiny_models import tiny_dinov2, tiny_siglip

from ghost import GhostError, embed
from ghost.analysis.name_chances import class_biases
from ghost.features.checkpoint import find_checkpoint
from ghost.features.prompts import are_words, class_phrases
from ghost.features.texts import text_vectors
from ghost.files.arrow import read_arrow
from ghost.results import layout
from ghost.results.judgements import beliefs_in
from ghost.results.names import read_name_chances, read_names_trial

TRUTH = np.arange(150) % 3
LABELS = np.where(np.arange(150) % 10, TRUTH, (TRUTH + 1) % 3)
NOISE = np.random.default_rng(0).integers(0, 56, (150, 32, 32, 3))
IMAGES = (200 * np.eye(3)[TRUTH, None, None] + NOISE).astype(np.uint8)  # red, green and blue


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_siglip(tmp_path_factory.mktemp("siglip"))


def test_both_halves_give_the_logits_of_transformers(model):
    theirs = transformers.SiglipModel.from_pretrained(model).requires_grad_(False)
    tokens = torch.tensor([[0, 0, 0, 0, word, 0, 0, 0] for word in (1, 2, 3)])
    pixels = transformers.SiglipImageProcessor(do_resize=False)([*IMAGES[:3]], return_tensors="pt")
    expected = theirs(tokens, **pixels).logits_per_image - theirs.logit_bias
    images = torch.tensor(embed(IMAGES[:3], backbone=model, feature_size=32, cache="none"))
    texts = text_vectors(find_checkpoint(model), ["ant", "bee", "cat"], 1)
    ours = torch.nn.functional.normalize(images).numpy() @ texts.T
    np.testing.assert_allclose(ours, expected, atol=0.01)
    assert expected.std() > 0.03


def test_described_classes_find_what_weak_features_cannot(model, tmp_path, monkeypatch, capsys):
    """The stand-in for a trained text half knows three colours, and no other word."""
    seen = embed(IMAGES[:3], backbone=model, feature_size=32, cache="none")
    seen /= np.linalg.norm(seen, axis=1, keepdims=True)
    colours = dict(zip(("red", "green", "blue"), 8 * np.linalg.pinv(seen).T, strict=True))
    monkeypatch.setattr(
        "ghost.features.texts.text_vectors",
        lambda _, phrases, cores: np.stack([colours.get(p, 0 * seen[0]) for p in phrases]),
    )
    np.savez(source := tmp_path / "s.npz", images=IMAGES, labels=LABELS)
    np.save(features := tmp_path / "f.npy", clusters(TRUTH, 3.5))
    (described := tmp_path / "d.csv").write_text("class,description\n0,red\n1,green\n2,blue\n")

    def p_wrong(**settings):
        settings |= {"seeds": 0, "thorough_model": model}
        return audited(source, tmp_path / "out", features, **settings)[0]["p_wrong"]

    def found(chances):
        return (LABELS != TRUTH)[np.argsort(-chances)[:15]].sum()

    def recognised():
        beliefs = beliefs_in(read_arrow(tmp_path / "out" / layout.BELIEFS)[0])
        return beliefs.recognised.sum()

    assert found(p_wrong(thorough=True, descriptions=described)) >= 14
    assert 15 < len(read_name_chances(tmp_path / "out", 150).asked) < 150
    with_names, plain = recognised(), p_wrong()
    assert abs(with_names - recognised()) <= 4  # or a second opinion would narrow the bounds
    assert found(plain) < 12
    assert read_names_trial(tmp_path / "out") is None
    np.testing.assert_array_equal(p_wrong(thorough=True), plain)
    assert not read_names_trial(tmp_path / "out")["is_used"]
    assert "with --descriptions" in capsys.readouterr().err


def test_what_cannot_work_is_refused_before_the_long_work(tmp_path):
    np.savez(source := tmp_path / "s.npz", images=IMAGES, labels=LABELS)
    with pytest.raises(GhostError, match="needs a SigLIP model"):
        prepared(
            source, tmp_path / "out", thorough=True, thorough_model=tiny_dinov2(tmp_path / "n")
        )
    with pytest.raises(GhostError, match="add --thorough"):
        prepared(source, tmp_path / "out", descriptions="d.csv")


def test_a_favourite_phrase_is_evened_out_but_labels_cannot_overrule_the_model():
    logits = np.eye(3)[TRUTH] + [1.5, 0, 0]
    assert ((logits + class_biases(logits, TRUTH)).argmax(axis=1) == TRUTH).all()
    sure, lopsided = 6 * np.eye(3)[TRUTH], np.where(np.arange(150) < 100, 0, TRUTH)
    assert ((sure + class_biases(sure, lopsided)).argmax(axis=1) == TRUTH).all()


def test_names_become_phrases(tmp_path):
    classes = ["007", "GrannySmith", "sweet_pepper", "Red-Onion"]
    assert class_phrases(classes, None) == ["007", "granny smith", "sweet pepper", "red onion"]
    typed = "\ufeffClass;Description\r\n7;A spy, in a suit.\r\nred-onion ;\r\n"
    (path := tmp_path / "d.csv").write_text(typed, encoding="utf-8")
    assert class_phrases(classes, str(path))[::3] == ["A spy, in a suit", "red onion"]
    assert are_words(classes)
    assert not any(map(are_words, (["0", "1"], ["class_a", "class_b"], ["n0144", "n0153"])))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("cow,a cow", "line 2: 'cow' is not one of the classes"),
        ("ant,an ant\nAnt,a bug", "line 3: the class 'ant' is described twice"),
        ("ant,", "describes no class"),
    ],
)
def test_faulty_descriptions_are_named(tmp_path, rows, message):
    (path := tmp_path / "d.csv").write_text(f"class,description\n{rows}\n")
    with pytest.raises(GhostError, match=message):
        class_phrases(["ant", "bee"], str(path))
