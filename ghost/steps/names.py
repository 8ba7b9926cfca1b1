"""`--thorough`: asking a vision-language model which class's name fits each doubtful image."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.special import softmax

from ghost.analysis import name_chances
from ghost.analysis.neighbours import unit_rows
from ghost.errors import GhostError
from ghost.features.checkpoint import CONFIG, TOKENIZER, Checkpoint, find_checkpoint
from ghost.features.embedder import Embedder
from ghost.features.prompts import class_phrases
from ghost.files.arrow import read_arrow, to_array
from ghost.files.matrix import blocks
from ghost.log import log
from ghost.results import layout
from ghost.results.extended import extended
from ghost.results.names import NamesTrial, save_names
from ghost.results.rows import Rows
from ghost.results.store import Store
from ghost.steps.features import cache_rows

Logits = Callable[[np.ndarray], np.ndarray]  # [rows, classes] for positions in `Rows`


def find_model(name: str) -> Checkpoint:
    """Download the model if need be, and refuse one that cannot match images with words."""
    checkpoint = find_checkpoint(name, with_tokenizer=True)
    has_tokenizer = (checkpoint.folder / TOKENIZER[-1]).exists()
    if checkpoint.read(CONFIG).get("model_type") != "siglip" or not has_tokenizer:
        raise GhostError(f"--thorough needs a SigLIP model with a {TOKENIZER[-1]}; {name} is none")
    return checkpoint


def ask_names(
    folder: Path,
    thorough: bool,
    thorough_model: str,
    descriptions: str | None,
    device: str,
    cores: int,
    cache: str | None,
) -> None:
    """Try the model on random images. If it beats guessing, ask it about the doubtful ones."""
    store = Store.open(folder)
    if not thorough or len(store.classes) < 2:
        save_names(folder, None, None)
        return
    rows, phrases = Rows.of(store), class_phrases(store.classes, descriptions)
    logits_of = _asker(store, find_model(thorough_model), phrases, device, cores, cache)

    tried = np.random.default_rng(0).permutation(len(rows))[: name_chances.TRIAL_ROWS]
    log.info(f"Trying {thorough_model} on {len(tried):,} images")
    logits, labels = logits_of(tried), rows.labels[tried]
    answers = (logits + name_chances.class_biases(logits, labels)).argmax(axis=1)
    agreement, is_used = (
        float((answers == labels).mean()),
        name_chances.beats_chance(answers, labels),
    )
    trial = NamesTrial(agreement=agreement, is_used=is_used)
    if not is_used:
        log.warning(
            f"{thorough_model} does no better than guessing with phrases such as {phrases[0]!r}, "
            "so it is left out. Say what each class looks like with --descriptions."
        )
        save_names(folder, trial, None)
        return

    neighbours = to_array(read_arrow(folder / layout.NEIGHBOURS)[0]["neighbours"])
    asked = name_chances.unsettled_rows(neighbours, rows.labels)
    log.info(f"It agrees with {agreement:.0%} of them. Asking it about {len(asked):,} in doubt")
    found = _chances(logits_of(asked), asked, rows) if len(asked) else None
    save_names(folder, trial, found)


def _asker(
    store: Store, model: Checkpoint, phrases: list[str], device: str, cores: int, cache: str | None
) -> Logits:
    from ghost.features.texts import text_vectors  # it loads torch

    texts, order = text_vectors(model, phrases, cores), Rows.of(store).order
    side = (model.read(CONFIG).get("vision_config") or {}).get("image_size", 224)

    def logits_of(positions: np.ndarray) -> np.ndarray:
        rows = order[positions]
        kept = cache_rows(extended(store), Embedder(model, side), rows, device, cores, cache)
        images = kept.read(store.full_digests[rows])
        return np.concatenate([unit_rows(images[b]) @ texts.T for b in blocks(len(rows), 4096)])

    return logits_of


def _chances(logits: np.ndarray, asked: np.ndarray, rows: Rows) -> name_chances.NameChances:
    sample = slice(name_chances.BALANCING_ROWS)
    logits += name_chances.class_biases(logits[sample], rows.labels[asked[sample]])
    parts = [softmax(logits[b], axis=1).astype(np.float16) for b in blocks(len(asked), 4096)]
    return name_chances.NameChances(asked, np.concatenate(parts), len(rows))
