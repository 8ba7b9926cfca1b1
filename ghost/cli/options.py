"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

PRESET_HELP = "quick, or paper: the paper's network and 250 epochs."
BACKBONE_HELP = (
    "small, paper or densenet (from scratch); a timm name, a Hugging Face repository or a local "
    "folder (frozen); or auto."
)
SELF_CHECK_HELP = "Plant errors in a separate run, and see how many come back."

Source = Annotated[
    str, typer.Argument(help="A built-in name, a folder, or a table, Parquet or .npz file.")
]
LabelColumn = Annotated[str | None, typer.Option(help="The column of labels.")]
ImageColumn = Annotated[str | None, typer.Option(help="The column of paths or image bytes.")]
SplitColumn = Annotated[
    str | None,
    typer.Option(help="The column that says train, val or test; 'none' trains on every row."),
]
GroupColumn = Annotated[
    str | None, typer.Option(help="The column of groups in which all true labels differ.")
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The audit's result folder.")]
Seeds = Annotated[int, typer.Option(min=1, help="The size of the ghost ensemble.")]
Threshold = Annotated[float, typer.Option(min=0, help="The ghost distance that counts as a hit.")]
Preset = Annotated[Literal["quick", "paper"], typer.Option(help=PRESET_HELP)]
Backbone = Annotated[str, typer.Option(help=BACKBONE_HELP)]
Features = Annotated[
    Path | None, typer.Option(help="Your own features: a .npy file with a row for each image.")
]
Epochs = Annotated[int | None, typer.Option(min=1, help="[default: the preset's]")]
LearningRate = Annotated[float | None, typer.Option(help="Its peak. [default: the preset's]")]
Decoder = Annotated[
    bool | None,
    typer.Option("--decoder/--no-decoder", help="Add the paper's reconstruction loss."),
]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="Where to train.")]
SelfCheck = Annotated[bool, typer.Option(help=SELF_CHECK_HELP)]
Receipt = Annotated[Path | None, typer.Option(help="A file to list the finished runs in.")]
