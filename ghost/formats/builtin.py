"""The built-in data sets: their official files, checksums and class names. Cheap to import."""

import re
from pathlib import Path
from typing import NamedTuple


class Builtin(NamedTuple):
    format: str
    classes: tuple[str, ...]
    mirrors: tuple[str, ...]
    # IDX files are gzipped anew by those who pass them on, so theirs is the SHA-256 of the
    # decompressed bytes. The others have the MD5 that torchvision checks.
    checksums: dict[str, str]


IDX_FILES = (
    "train-images-idx3-ubyte.gz",
    "train-labels-idx1-ubyte.gz",
    "t10k-images-idx3-ubyte.gz",
    "t10k-labels-idx1-ubyte.gz",
)
_DIGITS = tuple("0123456789")
_CLOTHES = (
    *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
    *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
)


def _idx(*checksums: str) -> dict[str, str]:
    return dict(zip(IDX_FILES, checksums, strict=True))


BUILTINS = {
    "fashion": Builtin(
        "idx",
        _CLOTHES,
        (
            "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
            "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        ),
        _idx(
            "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
            "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
            "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
            "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
        ),
    ),
    "fashion-sample": Builtin(
        "idx",
        _CLOTHES,
        (),
        _idx(
            "ee31c1e1edb79ee04ce6a320d9e6e856628d3ea2b7aaa437891f46fdbdec9f93",
            "a7901365666c760d2e5bd01b5bdc91c00e64ca459c33d7a48aed2aaee7486060",
            "8fdf02ada67d92f4db5ba3c2f6c5b1cc6186ba6e0efd4914661e4389e103b81e",
            "9c71808b3a0ebfc091442c0009a7aa35be2d9622bf6aaf6891ce9a0088e96c07",
        ),
    ),
    "mnist": Builtin(
        "idx",
        _DIGITS,
        ("https://ossci-datasets.s3.amazonaws.com/mnist/", "http://yann.lecun.com/exdb/mnist/"),
        _idx(
            "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
            "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
            "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
        ),
    ),
    "svhn": Builtin(
        "svhn",
        _DIGITS,
        ("http://ufldl.stanford.edu/housenumbers/",),
        {
            "train_32x32.mat": "e26dedcc434d2e4c54c9b2d4a06d8373",
            "test_32x32.mat": "eb5a983be6a315427106f1b164d9cef3",
        },
    ),
    "cifar10": Builtin(
        "cifar",
        ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"),
        ("https://www.cs.toronto.edu/~kriz/",),
        {"cifar-10-python.tar.gz": "c58f30108f718f92721af3b95e74349a"},
    ),
}
BUILTIN_NAMES = tuple(BUILTINS)


def hub_repository(source: str) -> str | None:
    """The Hugging Face data set that a source names. A bare owner/name must be no path here."""
    if found := re.fullmatch(
        r"(?:hf:(?://datasets/)?|https://huggingface\.co/datasets/)([\w./-]+?)/?", source
    ):
        return found[1]
    is_bare = re.fullmatch(r"\w[\w-]*/\w[\w-]*(\.[0-9][\w-]*)*", source)
    return source if is_bare and not Path(source).parent.exists() else None
