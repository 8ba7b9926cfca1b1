"""Where each file of a result folder lies."""

from pathlib import Path

AUDIT = Path("audit.arrow")
AUDIT_CSV = Path("audit.csv")
SANITY_CSV = Path("sanity.csv")
SKIPPED_CSV = Path("skipped.csv")
TWINS_CSV = Path("twins.csv")
OVERLAP_CSV = Path("overlap.csv")
GROUPS_CSV = Path("groups.csv")
RUNS = Path("runs")
LOGS = Path("logs")

WORK = Path("work")
INDEX = WORK / "index.arrow"
IMAGES = WORK / "images.npy"
PLAN = WORK / "plan.json"
FEATURES = WORK / "features.npy"
NEIGHBOURS = WORK / "neighbours.arrow"
GHOSTS = WORK / "ghosts.arrow"
TWINS = WORK / "twins.arrow"
