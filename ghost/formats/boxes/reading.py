"""A detection set as scenes: the audited form, and whatever else in the source looks like boxes."""

from functools import cached_property

from ghost.dataset.columns import ReadOptions
from ghost.errors import GhostError
from ghost.files.csv_in import quoted
from ghost.formats.boxes.base import Form, Scene
from ghost.formats.boxes.pairing import image_stems, images_tree, stem
from ghost.formats.boxes.recognition import forms_in
from ghost.formats.boxes.second_forms import SecondForm, without_restatements
from ghost.formats.boxes.unread import READABLE, image_stem, unread_files
from ghost.formats.masks.series import Chosen, choose_masks
from ghost.formats.match import Match
from ghost.formats.nesting import folder_labels

_FEWEST_ANNOTATED = 0.2  # of the images in class-like folders, for the boxes to be taken as the set


class Reading:
    """`scenes` has one for each row of `Dataset.images`, and `splits` the split that it is in."""

    def __init__(self, form: type[Form], match: Match, options: ReadOptions) -> None:
        self.match, self.options, self.tree = match, options, match.tree
        self.images = images_tree(match.tree, options)
        self.form = form(match.tree, self.images, match.files, options, match.named_by)
        scenes, self._restated = self.form.read(), list[list[Scene]]()
        if self.chosen_masks:  # one beside its image is no image with no box
            masks = self.chosen_masks.files
            scenes = [scene for scene in scenes if scene.boxes or scene.image not in masks]
        if form.suffixes and len(match.files) > 1:
            scenes, self._restated = without_restatements(scenes)
        # An image that two splits list is there again, with no boxes, so that the leak is found.
        self.repeats = {
            Scene(s.image, s.also_in, s.file, size=s.size): s for s in scenes if s.also_in
        }
        scenes += self.repeats
        self.scenes = [scenes[at] for at in self.images.fastest_order([s.image for s in scenes])]
        self.is_chosen = bool(match.single_file or match.named_by or options.subset)

    @cached_property
    def chosen_masks(self) -> Chosen | None:
        """The mask files that lie in the set too."""
        if self.tree.named or self.images is not self.tree:
            return None
        subset = self.options.subset
        chosen = choose_masks(self.tree, None if subset == self.form.flag else subset)
        return None if chosen and chosen.is_doubtful and self.options.task != "masks" else chosen

    @cached_property
    def splits(self) -> list[str]:
        splits = [scene.split for scene in self.scenes]
        if not any(splits) and not self.is_chosen:  # a second form may be the one that has them
            for second in self.second_forms:
                theirs = {audited: partner.split for partner, audited in second.partners.items()}
                splits = [
                    old or theirs.get(s, "") for old, s in zip(splits, self.scenes, strict=True)
                ]
        pairs = zip(self.scenes, splits, strict=True)
        has_training = any(split in ("train", "") and s.image != s.file for s, split in pairs)
        if self.options.split == "none" or not has_training:
            return ["train"] * len(splits)
        return [split or "train" for split in splits]

    @cached_property
    def second_forms(self) -> list[SecondForm]:
        if self.match.single_file:
            return []
        once = [scene for scene in self.scenes if scene not in self.repeats]
        found = [SecondForm(self.form, scenes, once) for scenes in self._restated]
        audited, options = set(self.match.files), ReadOptions(image_root=self.options.image_root)
        rest = [file for file in self.tree.files if file not in audited]
        self.unreadable: list[str] = []
        for form, files in forms_in(self.tree, rest, options).items():
            for form_files in [[file] for file in files] if form.suffixes else [files]:
                reader = form(self.tree, self.images, form_files, options)
                try:
                    found.append(SecondForm(reader, reader.read(), once))
                except GhostError:
                    self.unreadable += form_files
        return found

    @cached_property
    def unread(self) -> list[str]:
        """Files that look like boxes, and that no form can read."""
        if self.match.single_file:
            return []
        read = {*self.match.files, *(f for second in self.second_forms for f in second.form.files)}
        per_image, whole = unread_files(self.tree, self.tree.files, read)
        return list(dict.fromkeys([*self.unreadable, *whole, *per_image]))

    def check_nothing_is_passed_over(self) -> list[str]:
        """Refuse a source with annotations that are not audited. Returns what to warn of."""
        if self.is_chosen:
            return []
        audited, path = f"{self.form.name} ({quoted(self.match.files, 2)})", self.tree.path
        remedy = self._remedy(self.form, self.scenes)
        for second in self.second_forms:
            if second.difference:
                raise GhostError(
                    f"{path} has boxes as {audited}, and others as {second.form.name}, such as "
                    f"{second.difference}. To audit the first, {remedy}; "
                    f"for the second, {self._remedy(second.form, second.scenes)}"
                )
        stems = image_stems(self.tree)
        bare = self.unread and stems - {stem(s.image) for s in self.scenes if self.tree.has(s.file)}
        if lost := [file for file in self.unread if image_stem(file, stems) in bare]:
            raise GhostError(
                f"{path} has boxes as {audited}, and for other images in {quoted(lost, 3)}, which "
                f"cannot be read. {READABLE}. Convert those, or {remedy}"
            )
        self._refuse_few_boxes_in_class_folders(audited)
        return [
            f"what looks like boxes in {quoted(self.unread, 3)} cannot be read, so a corrected "
            "copy leaves it out"
        ] * bool(self.unread)

    def _refuse_few_boxes_in_class_folders(self, audited: str) -> None:
        annotated = sum(self.tree.has(scene.file) for scene in self.scenes)
        if self.form.describing_files() or annotated > 1000:
            return
        labels = folder_labels(self.tree)
        if labels and annotated < _FEWEST_ANNOTATED * len(labels):
            raise GhostError(
                f"{self.tree.path} has class folders of {len(labels):,} images, and boxes on "
                f"{annotated:,} of them as {audited}. To audit the classes, pass --class-level N, "
                "where the class is the Nth folder of an image's path; for the boxes, "
                f"{self._remedy(self.form, self.scenes)}"
            )

    def _remedy(self, form: Form, scenes: list[Scene]) -> str:
        files = list(dict.fromkeys(scene.file for scene in scenes))
        if (described := form.describing_files()) or (form.suffixes and len(files) == 1):
            return f"give the path of {(described or files)[0]}"
        if form is self.form and self._restated:
            return "give one file's path, or move the others out of the folder"
        return f"pass --subset {form.flag}"
