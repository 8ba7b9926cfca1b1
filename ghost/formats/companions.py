"""The files that go with an image: 001.txt and 001.png.json beside 001.png."""

from collections import defaultdict
from collections.abc import Iterable

from ghost.formats.table_finding import side_tables
from ghost.formats.walk import is_image_name


class Companions:
    def __init__(self, files: list[str]) -> None:
        self.images: dict[str, list[str]] = defaultdict(list)
        self.others: dict[str, list[str]] = defaultdict(list)
        tables = set(side_tables(files))
        for file in files:
            if file not in tables:
                (self.images if is_image_name(file) else self.others)[_stem(file)].append(file)

    def of(self, image: str) -> list[str]:
        return [*self.others.get(_stem(image), ()), *self.others.get(image, ())]

    def only_of(self, images: Iterable[str]) -> set[str]:
        """Those that no other image has a claim on."""
        images = set(images)
        sharing = {
            other for image in images for other in self.images.get(_stem(image), ())
        } - images
        claimed = {file for image in sharing for file in self.of(image)}
        return {file for image in images for file in self.of(image)} - claimed


def _stem(file: str) -> str:
    return file.rpartition(".")[0] if "." in file.rpartition("/")[2] else file
