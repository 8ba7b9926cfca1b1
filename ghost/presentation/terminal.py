"""What is printed at the end: the findings, and where the files are."""

import textwrap
from pathlib import Path

from ghost.files.arrow import read_arrow
from ghost.results import layout

FILES = {
    "report.html": "review the suspects in a browser",
    "suspects.csv": "the same, for a spreadsheet",
    "issues.csv": "all that is worth a look",
    "audit.csv": "every image, worst first",
    "summary.json": "the estimates, by split and by class",
    "suspects.png": "the likeliest wrong labels",
    "overlap.csv": "classes that share images",
    "twins.csv": "copies of one picture",
    "sanity.png": "the sanity matrix",
    "grid.png": "the images behind it",
    "sanity.csv": "its cells",
}


def summary(folder: Path, is_whole: bool) -> str:
    """Unless `is_whole`, only the matrix was brought up to date."""
    notes = read_arrow(folder / (layout.AUDIT if is_whole else layout.GHOSTS))[1]
    indents = {"initial_indent": "  - ", "subsequent_indent": "    "}
    findings = [textwrap.fill(finding, 100, **indents) for finding in notes["findings"]]  # type: ignore[arg-type]
    files = [
        f"  {name:<13} {purpose}"
        for name, purpose in FILES.items()
        if (folder / name).exists() and (is_whole or name.startswith(("sanity", "grid")))
    ]
    return "\n".join(["", f"Findings for {notes['name']}", *findings, f"In {folder}", *files])
