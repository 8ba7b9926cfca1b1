"""Where each file of a result folder lies."""

from pathlib import Path

AUDIT = Path("audit.arrow")
AUDIT_CSV = Path("audit.csv")
SANITY_CSV = Path("sanity.csv")
SKIPPED_CSV = Path("skipped.csv")
TWINS_CSV = Path("twins.csv")
OVERLAP_CSV = Path("overlap.csv")
GROUPS_CSV = Path("groups.csv")
SUMMARY = Path("summary.json")
PAGE = Path("report.html")
RUNS = Path("runs")
LOGS = Path("logs")

WORK = Path("work")
FETCHED = WORK / "fetched.txt"
INDEX = WORK / "index.arrow"
IMAGES = WORK / "images.npy"
PICTURES = WORK / "pictures.arrow"
GIVEN = WORK / "given"
ROW_ORDERS = WORK / "row_orders"
KEYS = WORK / "keys"
PLAN = WORK / "plan.json"
INPUTS = WORK / "inputs.npy"
PROBABILITIES = WORK / "probabilities.npy"
EVIDENCE = WORK / "evidence.arrow"
LABEL_MODEL = WORK / "label_model.json"
NEIGHBOURS = WORK / "neighbours.arrow"
GHOSTS = WORK / "ghosts.arrow"
TWINS = WORK / "twins.arrow"
BELIEFS = WORK / "beliefs.arrow"
SELF_CHECK = WORK / "self_check.json"
RECEIPTS = WORK / "trained"
LOCKS = WORK / "locks"
CONFIG = WORK / "config.json"
PROFILE = WORK / "profile" / "config.yaml"

TABLES = (AUDIT, AUDIT_CSV, SANITY_CSV, SKIPPED_CSV, TWINS_CSV, OVERLAP_CSV, GROUPS_CSV, SUMMARY)
RESULTS = (*TABLES, *map(Path, ("sanity.png", "grid.png", "suspects.png", "twins.png")), PAGE)
