"""From a backbone's name to its files on this disk. Nothing here needs torch."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ghost.errors import GhostError
from ghost.features.cache import takes_files
from ghost.files.keys import hash_files

PHOTO_BACKBONE = "facebook/dinov2-small"
CONFIG = "config.json"
PROCESSORS = "preprocessor_config.json", "processor_config.json"  # either may hold the settings
WEIGHTS, WEIGHTS_INDEX = "model.safetensors", "model.safetensors.index.json"
TOKENIZER = "tokenizer_config.json", "special_tokens_map.json", "tokenizer.json"
CONVERTER = "SFconvertbot"  # the hub's own, which offers safetensors as a pull request


class Unusable(GhostError):
    def __init__(self, name: str, reason: object) -> None:
        first_line = (str(reason).strip().splitlines() or [repr(reason)])[0].rstrip(".")
        super().__init__(
            f"cannot load the backbone {name!r}: {first_line}. Check the name and the network, or "
            "pass a local folder, or `--backbone small`, which needs no download."
        )


class NoRoom(GhostError):
    """The hub's cache takes no files, as in a read-only home."""


@dataclass(frozen=True)
class Checkpoint:
    name: str
    folder: Path

    def read(self, file: str) -> dict[str, Any]:
        """One of its JSON files; empty if it has none of that name."""
        path = self.folder / file
        try:
            return dict(json.loads(path.read_bytes())) if path.exists() else {}
        except (ValueError, TypeError) as error:
            raise Unusable(self.name, f"its {file} is damaged") from error

    @cached_property
    def key(self) -> str:
        """A hash of the weights and settings, whatever they are called and wherever they lie."""
        files = [self.folder / file for file in (CONFIG, *PROCESSORS)]
        return hash_files([*filter(Path.exists, files), *sorted(self.folder.glob("*.safetensors"))])


def find_checkpoint(name: str, with_tokenizer: bool = False) -> Checkpoint:
    """`name` is a timm model, a Hugging Face repository, or a local folder saved by either."""
    if (folder := Path(name)).is_dir():
        if not any(folder.glob("*.safetensors")):
            raise GhostError(
                f"the backbone folder {name} has no .safetensors file; "
                "pickled weights are not loaded"
            )
        return Checkpoint(name, folder.resolve())
    repository = name.removeprefix("hf-hub:").removeprefix("hf_hub:")
    try:
        repository = repository if "/" in repository else _timm_repository(repository)
        extras = TOKENIZER if with_tokenizer else ()
        if cached := _cached(repository, extras[-1:]):
            return Checkpoint(name, cached)
        _require_room(name)
        return Checkpoint(name, _download(repository, extras))
    except NoRoom:
        raise
    except Exception as error:  # the hub's client raises many kinds
        raise Unusable(name, error) from error


def _require_room(name: str) -> None:
    from huggingface_hub import constants

    if not takes_files(Path(constants.HF_HUB_CACHE)):
        raise NoRoom(
            f"cannot download {name}, since {constants.HF_HUB_CACHE} cannot be written to. "
            "Set HF_HOME to a folder that can, or name a local folder with the weights."
        )


def _timm_repository(name: str) -> str:
    import timm

    if not timm.is_model(name):
        raise GhostError(
            "timm has no such model. OpenCLIP's are there under other names, such as "
            "vit_base_patch32_clip_224.laion2b"
        )
    config = timm.models.get_pretrained_cfg(name)
    if not config or not config.hf_hub_id:
        raise GhostError("timm has no weights for it")
    return config.hf_hub_id


def _weight_files(index: Path) -> set[str]:
    return set(json.loads(index.read_bytes())["weight_map"].values())


def _cached(repository: str, extras: tuple[str, ...]) -> Path | None:
    """Any whole copy in the hub's cache: converted weights are not on the main branch."""
    from huggingface_hub import constants

    home = Path(constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")
    main = (home / "refs/main").read_text() if (home / "refs/main").exists() else None
    for folder in sorted(home.glob("snapshots/*"), key=lambda path: (path.name != main, path)):
        index = folder / WEIGHTS_INDEX
        needed = {CONFIG, *extras, *(_weight_files(index) if index.exists() else [WEIGHTS])}
        # DINOv2 has one way of scaling pixels; other families must say theirs.
        config = Checkpoint(repository, folder).read(CONFIG)
        has_processor = config.get("model_type", "dinov2") == "dinov2" or any(
            (folder / file).exists() for file in PROCESSORS
        )
        if has_processor and all((folder / file).exists() for file in needed):
            return folder
    return None


def _download(repository: str, extras: tuple[str, ...], revision: str | None = None) -> Path:
    from huggingface_hub import HfApi, hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

    def get(file: str) -> Path | None:
        try:
            return Path(hf_hub_download(repository, file, revision=revision))
        except EntryNotFoundError as error:
            # The client reports a mirror's bare 404 as a network failure, caused by that answer.
            answer = error if isinstance(error, HfHubHTTPError) else error.__cause__
            if isinstance(answer, HfHubHTTPError) and answer.response.status_code == 404:
                return None
            raise

    if not (config := get(CONFIG)):
        raise GhostError(
            "it has no config.json, so neither timm nor transformers can build it. For an "
            "OpenCLIP model give timm's name, such as vit_base_patch32_clip_224.laion2b"
        )
    for file in (*PROCESSORS, *extras):
        get(file)
    if get(WEIGHTS) or ((index := get(WEIGHTS_INDEX)) and all(map(get, _weight_files(index)))):
        return config.parent
    if revision is None:
        for offer in HfApi().get_repo_discussions(repository, author=CONVERTER):
            if offer.git_reference:
                return _download(repository, extras, offer.git_reference)
    raise GhostError("it has no .safetensors file, and pickled weights are not loaded")
