"""What the names of files and folders say about masks."""

import posixpath
import re

from ghost.dataset.columns import split_named
from ghost.formats.nesting import folders_of

_MASK_NAME = re.compile(
    r"mask|annot|label|seg|trimap|matte|manual|semantic|instance|panoptic|ground.?truth|(?<![a-z])(gt|ann)",
    re.IGNORECASE,
)
_MASK_WORDS = (
    r"mask(?:s|ed)?|seg(?:mentations?|mented|ments?|maps?|m|s)?|gt(?:fine|coarse|s)?"
    r"|label(?:s|l?ed|ids|trainids)?|ann(?:otations?|otated|ots?|os?|s)?|trimaps?|mattes?|manual"
    r"|ground.?truths?|instance(?:ids|s)?|semantic"
)
_IMAGE_WORDS = (
    r"(?:jpeg|png)?images?|leftimg8bit|imgs?|photos?|pictures?|frames?|inputs?|originals?|orig"
    r"|sat|rgb|raw"
)
# `_L` and `_P` are CamVid's.
_MASK_WORD = re.compile(
    rf"(?:^|[_.\- ])(?:(?i:{_MASK_WORDS})(?![a-z])|(?<=_)(?:[LP]|lab|m|pixels\d)$)"
)
_ROLE = re.compile(rf"{_MASK_WORDS}|{_IMAGE_WORDS}", re.IGNORECASE)
_IMAGE_AFFIX = re.compile(
    rf"^(?:{_IMAGE_WORDS})(?![a-z])[_.\- ]?|[_.\- ](?:{_IMAGE_WORDS}|training|test)$"
    r"|\.(?:jpe?g|png|tiff?|bmp)$",
    re.IGNORECASE,
)
_SPLIT = re.compile(r"train(?:ing)?|valid(?:ation)?|val|test(?:ing)?", re.IGNORECASE)
_SIGNS = "_.- "


def is_named_for_masks(name: str) -> bool:
    return bool(_MASK_NAME.search(name))


def is_named_for_images(name: str) -> bool:
    return bool(re.search(_IMAGE_WORDS, name, re.IGNORECASE))


def image_key(stem: str) -> str:
    """Return an image's name without a word for its role, as in image_1 or 1_sat."""
    return _IMAGE_AFFIX.sub("", stem)


def affix_and_keys(stem: str) -> list[tuple[str, str]]:
    """Return the names that a mask's image may have, each with what the mask's has beside it.

    The likeliest is first, and there is none if the name has no word for a mask.
    """
    found, fallbacks = [], []
    for word in reversed([*_MASK_WORD.finditer(stem)]):
        head, tail = stem[: word.start()], stem[word.end() :]
        found.append((head, stem[word.start() :]) if head else (tail.lstrip(_SIGNS), word[0]))
        if head and tail:  # as in a_mask_001 for a_001, or for a_image_001
            fallbacks += [(head + x + tail, word[0]) for x in ("", "_image", "_img")]
        if part := re.fullmatch(r"(.+)[_.\- ][A-Za-z]+", head):  # as in a_liver_mask
            fallbacks.append((part[1], stem[len(part[1]) :]))
    return [*found, *((image_key(key), affix) for key, affix in found), *fallbacks]


def without_roles(name: str) -> str:
    """Return a name without its words for images and masks."""
    return re.sub(r"[_.\- ]{2,}", " ", _ROLE.sub("", name)).strip(_SIGNS)


def plain_folders(folder: str) -> tuple[str, ...]:
    """Return what is the same in the paths of a folder of images and of their masks."""
    parts = (without_roles(part).lower() for part in folder.split("/"))
    return tuple(split_named(part) or part for part in parts if part)


def split_word(folder: str) -> re.Match[str] | None:
    """Find the word for a split in a folder's name, even in one such as trainannot."""
    for word in reversed([*_SPLIT.finditer(folder)]):
        before, after = (_ROLE.sub("", x) for x in (folder[: word.start()], folder[word.end() :]))
        starts = not before[-1:].isalpha() or (word[0][0].isupper() and before[-1].islower())
        if starts and (not after[:1].islower() or after.startswith(("set", "data"))):
            return word
    return None


def split_within(file: str) -> str | None:
    """Return the split that the innermost of a file's folders names."""
    for folder in reversed(folders_of(file)):
        if split := split_named(word[0] if (word := split_word(folder)) else folder):
            return split
    return None


def series_name(mask: str, image: str, affix: str) -> str:
    """Return what a mask's path has beside its image's, but for splits and running numbers."""
    shared = {*folders_of(image), posixpath.splitext(posixpath.basename(image))[0]}
    words = []
    for folder in folders_of(mask):
        if folder not in shared:
            word = split_word(folder)
            words.append(folder[: word.start()] + folder[word.end() :] if word else folder)
    words.append(re.sub(r"[_.\- ]*\d+$", "", affix))
    parts = (part for word in words for part in re.split(r"[_.\- ]", word))
    return "_".join(dict.fromkeys(filter(None, parts)))
