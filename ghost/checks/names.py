"""What file names say of where pictures came from."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ghost.dataset.columns import split_named

# Roboflow exports a.jpg, and each augmentation of it, as a_jpg.rf.<hash>.jpg.
_EXPORTED = re.compile(r"(.+?)(?:_(?:jpe?g|png|bmp|webp|tiff?))?\.rf\.[0-9a-z]{6,}(?:-\d+)?")
_NUMBERED = re.compile(r"(.*?)(\d{1,18})\)?")
# What stands before a frame's number, if it names one clip among others.
_CLIP = re.compile(
    r"(?<![a-z])(?:clip|video|vid|movie|seq|sequence)[-_ ]?\d+\D"
    r"|[^/][._](?:mp4|avi|mov|mkv|webm|mpe?g)(?![a-z])"
    r"|\d[^/]*/?(?<![a-z])frame[-_ ]?$"
)
_FRAME = re.compile(r"(?<![a-z])frame[-_ ]?$")


@dataclass(frozen=True)
class Names:
    """Each array has a value for each picture, and -1 where its name says nothing."""

    originals: np.ndarray  # a number that the exports of one file name share
    series: np.ndarray  # a number that names share which differ only in their last number
    numbers: np.ndarray  # that last number
    clips: np.ndarray  # a number that the frames of one named clip share
    is_frame: np.ndarray  # whether the name calls it a frame

    @classmethod
    def read(cls, paths: Sequence[str]) -> "Names":
        """Parse paths. A folder that names a split is ignored, since a series may span splits."""
        originals: list[str | None] = []
        series: list[str | None] = []
        numbers, folders = [], dict[str, str]()
        for path in paths:
            folder, _, name = path.lower().replace("\\", "/").rpartition("/")
            if folder not in folders:
                folders[folder] = "".join(f"{p}/" for p in folder.split("/") if not split_named(p))
            stem = name.rpartition(".")[0]
            exported = _EXPORTED.fullmatch(stem)
            numbered = _NUMBERED.fullmatch(exported[1] if exported else stem)
            originals.append(exported[1] if exported else None)
            series.append(folders[folder] + numbered[1] if numbered else None)
            numbers.append(int(numbered[2]) if numbered else -1)
        clip_of = {start: _clip(start) for start in set(series) if start}
        clips = _numbered(clip_of.get(start or "") for start in series)
        frames = {start for start in clip_of if _FRAME.search(start)}
        is_frame = (clips >= 0) | np.array([start in frames for start in series], bool)
        return cls(_numbered(originals), _numbered(series), np.array(numbers), clips, is_frame)

    def are_different_frames(self, pairs: np.ndarray) -> np.ndarray:
        """Return whether each of the [pairs, 2] names two moments of one clip."""
        a, b = pairs.T
        is_one_clip = np.where(self.clips[a] >= 0, self.clips[a] == self.clips[b], False)
        is_one_clip |= self.is_frame[a] & (self.series[a] == self.series[b])
        return is_one_clip & (self.numbers[a] != self.numbers[b])


def _clip(start: str) -> str | None:
    """Only the file's name and its own folder can name a clip, and not a folder far above."""
    *above, name = start.split("/")
    if _CLIP.search(name) or (above and _CLIP.search(f"{above[-1]}/{name}")):
        return start
    return None


def _numbered(keys: Iterable[str | None]) -> np.ndarray:
    numbers: dict[str, int] = defaultdict(lambda: len(numbers))
    return np.array([-1 if key is None else numbers[key] for key in keys], np.int64)
