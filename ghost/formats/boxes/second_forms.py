"""Other files that hold the same boxes: as another form, or all the splits in one file."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from ghost.dataset.classes import loose_name
from ghost.errors import GhostError
from ghost.formats.boxes.base import Box, Form, Scene, SceneEdits
from ghost.formats.boxes.pairing import image_size, stem
from ghost.images.crops import Rectangle

# Converters round, clip, and count pixels from 0 or from 1.
_SLACK_PIXELS, _SLACK_SHARE = 2.5, 0.15


def without_restatements(scenes: list[Scene]) -> tuple[list[Scene], list[list[Scene]]]:
    """Set apart the files whose images are mostly those of other files, such as all.json."""
    by_file = defaultdict(list)
    for scene in scenes:
        by_file[scene.file].append(scene)

    def rank(file: str) -> tuple[bool, bool, int]:
        file_scenes = by_file[file]
        is_whole = not any(scene.split for scene in file_scenes) or "trainval" in file.lower()
        return (
            is_whole,
            not stem(file).startswith("instances"),
            -sum(len(s.boxes) for s in file_scenes),
        )

    seen: set[tuple[str, str]] = set()
    apart = []
    for file in sorted(by_file, key=rank):
        file_scenes = by_file[file]
        # An image that two splits both list is a leak, and both are read.
        repeated = sum((scene.image, scene.split) in seen for scene in file_scenes)
        if 2 * repeated > len(file_scenes) or (
            repeated and rank(file)[0] and any(s for _, s in seen)
        ):
            apart.append(file)
        else:
            seen |= {(scene.image, split) for scene in file_scenes for split in (scene.split, "")}
    return [s for s in scenes if s.file not in apart], [by_file[file] for file in apart]


class SecondForm:
    """Another reading, set box by box beside the one that is audited."""

    def __init__(self, form: Form, scenes: list[Scene], audited: list[Scene]) -> None:
        self.form, self.scenes = form, scenes
        by_path, by_stem = {s.image: s for s in reversed(audited)}, defaultdict(list)
        for scene in audited:
            by_stem[stem(scene.image)].append(scene)
        self.partners: dict[Scene, Scene] = {}
        for scene in scenes:
            alike = by_stem[stem(scene.image)]
            alike = [s for s in alike if s.split == scene.split] if len(alike) > 1 else alike
            if scene.image in by_path or len(alike) == 1:
                self.partners[scene] = by_path.get(scene.image) or alike[0]
        # Namesakes in other folders are the same pictures only if their boxes bear that out.
        namesakes = [
            second for second, theirs in self.partners.items() if second.image != theirs.image
        ]
        paired = sum(len(self.pairs[second]) for second in namesakes)
        if 2 * paired < sum(not box.problem for second in namesakes for box in second.boxes):
            for second in namesakes:
                del self.partners[second], self.pairs[second]

    @property
    def files(self) -> list[str]:
        return [f for f in dict.fromkeys(s.file for s in self.scenes) if self.form.tree.has(f)]

    @cached_property
    def pairs(self) -> dict[Scene, list[tuple[Box, Box]]]:
        """For each of its scenes, each of its boxes that is audited, with that box."""
        return {
            second: list(self._paired(second, audited)) for second, audited in self.partners.items()
        }

    @cached_property
    def labels(self) -> dict[str, str]:
        """Its name for each audited class, where one of the two has only numbers."""
        counts = Counter((a.label, b.label) for pairs in self.pairs.values() for b, a in pairs)
        found: dict[str, str] = {}
        for (audited, second), _ in counts.most_common():
            is_alias = audited.isdigit() != second.isdigit() or loose_name(audited) == loose_name(
                second
            )
            if is_alias and second not in found.values():
                found.setdefault(audited, second)
        return found

    @cached_property
    def difference(self) -> str | None:
        """A box that it has and the audited form lacks, in words."""
        for scene in self.scenes:
            pairs = self.pairs.get(scene, [])
            agreed = {b.key for b, a in pairs if self.labels.get(a.label, a.label) == b.label}
            is_there = scene in self.partners or self.form.images.has(scene.image)
            for box in scene.boxes if is_there else ():
                if not box.problem and box.key not in agreed:
                    return f"a {box.label!r} on {scene.image!r} in {scene.file!r}"
        return None

    def _scale(self, second: Scene, audited: Scene) -> tuple[np.ndarray, np.ndarray]:
        """What turns the numbers of each into pixels."""
        size = next((s for s in (second.size, audited.size) if s and all(s)), None)
        if size is None and (second.size is None) != (audited.size is None):
            with suppress(GhostError):
                size = image_size(self.form.images, second.image)
        sides = np.tile(size or (1000, 1000), 2)
        return (
            sides if second.size is None else np.ones(4)
        ), sides if audited.size is None else np.ones(4)

    def _paired(self, second: Scene, audited: Scene) -> Iterator[tuple[Box, Box]]:
        ours, theirs = ([box for box in s.boxes if not box.problem] for s in (second, audited))
        if not ours or not theirs:
            return
        own_scale, audited_scale = self._scale(second, audited)
        free = np.array([box.rectangle for box in theirs], float) * audited_scale
        labels = np.array([box.label for box in theirs])
        for box in ours:
            pixels = own_scale * box.rectangle
            slack = np.maximum(_SLACK_PIXELS, _SLACK_SHARE * np.abs(pixels[[2, 3, 2, 3]]))
            gaps = (np.abs(free - pixels) / slack).max(axis=1)
            if gaps[nearest := (gaps + 0.5 * (labels != box.label) * (gaps <= 1)).argmin()] <= 1:
                free[nearest] = np.inf
                yield box, theirs[nearest]

    def is_touched_by(self, edits: dict[Scene, SceneEdits]) -> bool:
        return any(edits[audited].changes_anything for audited in self.partners.values())

    def mirrored(self, edits: dict[Scene, SceneEdits]) -> list[SceneEdits]:
        """The same edits, for its own scenes. They must leave every image in its split."""
        found = {scene: SceneEdits.none_for(scene) for scene in self.scenes}
        for second, audited in self.partners.items():
            edit, mirror = edits[audited], found[second]
            mirror.is_dropped = edit.is_dropped
            if not edit.changes_boxes:
                continue
            own_scale, audited_scale = self._scale(second, audited)
            factors = audited_scale / own_scale
            for box, partner in self.pairs[second]:
                if partner.key in edit.removed:
                    mirror.removed.add(box.key)
                if label := edit.labels.get(partner.key):
                    mirror.labels[box.key] = self.labels.get(label, label)
                if moved := edit.moved.get(partner.key):
                    mirror.moved[box.key] = _scaled(moved, factors)
                if outline := edit.outlines.get(partner.key):
                    mirror.outlines[box.key] = outline
            mirror.added_outlines = edit.added_outlines
            mirror.added = [(self.labels.get(n, n), _scaled(box, factors)) for n, box in edit.added]
        return list(found.values())


def _scaled(box: Rectangle, factors: np.ndarray) -> Rectangle:
    x, y, width, height = (factors * box).tolist()
    return x, y, width, height
