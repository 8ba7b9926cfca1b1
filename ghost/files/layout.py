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
FETCHED = WORK / "fetched.txt"
INDEX = WORK / "index.arrow"
IMAGES = WORK / "images.npy"
PLAN = WORK / "plan.json"
INPUTS = WORK / "inputs.npy"
FEATURE_CACHE = WORK / "features"
DESCRIPTORS = WORK / "descriptors.npy"
NEIGHBOURS = WORK / "neighbours.arrow"
GHOSTS = WORK / "ghosts.arrow"
TWINS = WORK / "twins.arrow"
BELIEFS = WORK / "beliefs.arrow"
SELF_CHECK = WORK / "self_check.json"
RECEIPTS = WORK / "trained"
LOCKS = WORK / "locks"
CONFIG = WORK / "config.json"
PROFILE = WORK / "profile" / "config.yaml"

TABLES = (AUDIT, AUDIT_CSV, SANITY_CSV, SKIPPED_CSV, TWINS_CSV, OVERLAP_CSV, GROUPS_CSV)
RESULTS = (
    *TABLES,
    *map(Path, ("sanity.png", "grid.png", "suspects.png", "twins.png", "report.html")),
)
