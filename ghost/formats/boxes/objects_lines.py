"""A Hugging Face image folder whose metadata has `objects`, a line or a row for each image."""

import io
import json
import posixpath
from collections import defaultdict

import pyarrow as pa
import pyarrow.parquet as pq

from ghost.dataset.columns import ReadOptions, split_in
from ghost.errors import GhostError
from ghost.formats.boxes.base import FAULTS, Form, Scene, SceneEdits, malformed
from ghost.formats.boxes.json_text import bytes_of, text_of, value_of, with_values
from ghost.formats.boxes.meanings import interpret
from ghost.formats.boxes.moving import in_split_folder, keep_namesakes_apart
from ghost.formats.boxes.objects import BOX_FIELDS, COLUMN, Objects, card_classes
from ghost.formats.boxes.pairing import find_images, image_size
from ghost.formats.split_names import SplitNames
from ghost.formats.tree import Folder, Plan

METADATA_PARQUET = "metadata.parquet"
_PATH_FIELDS = ("file_name", "image_file_name", "image")


class ObjectsLines(Form):
    name, flag, suffixes = "Hugging Face's objects", "objects", (".jsonl", METADATA_PARQUET)

    @classmethod
    def find(cls, tree: Folder, files: list[str], options: ReadOptions) -> list[str]:
        def has_objects(content: bytes) -> bool:
            boxes = (f'"{field}"'.encode() in content for field in BOX_FIELDS)
            return f'"{COLUMN}"'.encode() in content and any(boxes)

        names = [file for file in files if file.lower().endswith(cls.suffixes)]
        return [n for n in names if has_objects(b"".join(_lines(tree, n)))]

    def read(self) -> list[Scene]:
        self.objects, scenes = Objects(card_classes(self.tree)), []
        for file in self.files:
            lines = enumerate(_lines(self.tree, file))
            file_scenes = [self._scene(file, key, line) for key, line in lines if line.strip()]
            found = find_images(
                self.images, [s.written_as for s in file_scenes], [file] * len(file_scenes)
            )
            for scene, image in zip(file_scenes, found, strict=True):
                scene.image, scene.split = (
                    image,
                    split_in(file) or split_in(posixpath.dirname(image)) or "",
                )
            scenes += file_scenes
        self.objects.meaning = interpret(scenes, None, lambda s: image_size(self.images, s.image))
        self.how = f"with {self.objects.meaning.words}"
        return scenes

    def _scene(self, file: str, key: int, line: bytes) -> Scene:
        try:
            record = value_of(text_of(line))
            cell = str(record[_path_field(record)])
            boxes = self.objects.boxes(record.get(COLUMN), f"{file}, line {key + 1}")
        except FAULTS as error:
            where = str(self.tree.path / file)
            raise GhostError(malformed(where, f", line {key + 1}", error)) from error
        return Scene("", "", file, boxes, key=key, written_as=cell)

    def place(self, edits: list[SceneEdits]) -> None:
        """`datasets` tells the splits by the images' folders, and looks for metadata above them."""
        names = SplitNames([*self.tree.files, *self.images.files])
        for edit in (edit for edit in edits if edit.changes_split):
            scene = edit.scene
            if split_in(scene.file):
                edit.file = names.moved(scene.file, edit.split)
            elif not scene.split:
                edit.file = f"{edit.split}/{scene.file}"
            if not self.options.image_root:
                renamed = in_split_folder(names, scene.image, edit.split)
                edit.image = renamed if scene.split else f"{edit.split}/{scene.image}"
        keep_namesakes_apart(self, edits)

    def write(self, edits: list[SceneEdits], plan: Plan) -> None:
        changed = [edit for edit in edits if edit.changes_anything]
        files: dict[str, list[bytes]] = defaultdict(list)
        for file in {name for e in changed for name in (e.scene.file, e.file)} & {*self.files}:
            files[file] = _lines(self.tree, file)
        for edit in changed:
            lines, key = files[edit.scene.file], int(edit.scene.key)
            line, lines[key] = b"" if edit.is_dropped else self._edited(lines[key], edit), b""
            if edit.file == edit.scene.file:
                lines[key] = line
            else:
                files[edit.file].append(line.removeprefix(b"\xef\xbb\xbf"))
        models = {edit.file: edit.scene.file for edit in changed} | {f: f for f in self.files}
        for file, lines in files.items():
            if not any(map(bytes.strip, lines)):  # `datasets` cannot load an empty one
                plan.pop(file, None)
            elif file.endswith(METADATA_PARQUET):
                plan[file] = _as_parquet(lines, self.tree.read(models[file]))
            else:
                ended = (x if x.endswith((b"\n", b"\r")) else x + b"\n" for x in lines if x)
                plan[file] = b"".join(ended)

    def _edited(self, line: bytes, edit: SceneEdits) -> bytes:
        record, values = json.loads(line), {}
        if edit.changes_boxes:
            values[COLUMN] = self.objects.edited(record.get(COLUMN), edit)
        if edit.written_as:
            values[_path_field(record)] = edit.written_as
        return bytes_of(with_values(text_of(line), values))


def _lines(tree: Folder, file: str) -> list[bytes]:
    """A Parquet file's rows are given as JSON too. One that cannot be read has none."""
    if not file.endswith(METADATA_PARQUET):
        return tree.read(file).splitlines(keepends=True)
    try:
        table = pq.read_table(pa.BufferReader(tree.read(file)))
        rows = table.to_pylist() if COLUMN in table.column_names else []
        return [json.dumps(row).encode() for row in rows]
    except (pa.ArrowException, TypeError):
        return []


def _as_parquet(lines: list[bytes], model: bytes) -> bytes:
    schema = pq.read_schema(pa.BufferReader(model))
    try:
        table = pa.Table.from_pylist([json.loads(line) for line in lines if line], schema)
    except pa.ArrowException as error:
        raise GhostError(f"{METADATA_PARQUET} cannot hold the new boxes: {error}") from error
    pq.write_table(table, file := io.BytesIO())
    return file.getvalue()


def _path_field(record: dict[str, object]) -> str:
    return next((name for name in _PATH_FIELDS if name in record), _PATH_FIELDS[0])
