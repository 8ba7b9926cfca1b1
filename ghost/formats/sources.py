"""Goes once its users have moved to source.py."""

from pathlib import Path

from ghost.dataset.columns import ReadOptions
from ghost.dataset.listing import Listing, listing_of
from ghost.formats import source as new
from ghost.formats.match import Match, Sureness
from ghost.formats.registry import FORMATS
from ghost.formats.tree import Folder


class Source:
    is_archive = False

    def __init__(self, form: str, path: Path, files: list[str]) -> None:
        self.form, self.path, self.files, self.location = form, path, files, str(path)

    def refuse_inside(self, out: Path) -> None:
        match = Match(Sureness.CERTAIN, Folder(self.path))
        new.Source(FORMATS[1], match, ReadOptions()).refuse_inside(out)

    def listing(self, options: ReadOptions) -> Listing:
        return listing_of(new.find_source(self.location, options).read())


def find_source(source: str) -> Source:
    try:
        found = new.find_source(source)
    except ValueError:
        if not Path(source).is_dir():
            raise
        return Source("folder", Path(source).resolve(), [])
    form = "folder" if found.path.is_absolute() else "builtin"
    return Source(form, found.path, [""] * found.guess_images() if form == "folder" else [])
