"""Where each file of a result folder lies."""

from pathlib import Path

from ghost.formats.walk import AUDIT_INDEX

AUDIT = Path("audit.arrow")
AUDIT_CSV = Path("audit.csv")
SANITY_CSV = Path("sanity.csv")
SKIPPED_CSV = Path("skipped.csv")
TWINS_CSV = Path("twins.csv")
OVERLAP_CSV = Path("overlap.csv")
GROUPS_CSV = Path("groups.csv")
SUSPECTS_CSV = Path("suspects.csv")
ISSUES_CSV = Path("issues.csv")
CONFLICTS_CSV = Path("conflicts.csv")
DECISIONS_CSV = Path("decisions.csv")  # the reviewers' own: no step writes or removes it
SPOT_CHECK_CSV = Path("spot_check.csv")  # theirs too
UNLABELLED_CSV = Path("unlabelled.csv")
CONSENSUS_CSV = Path("consensus.csv")
ANNOTATORS_CSV = Path("annotators.csv")
ASK_AGAIN_CSV = Path("ask_again.csv")
SUMMARY = Path("summary.json")
PAGE = Path("report.html")
RUNS = Path("runs")
LOGS = Path("logs")

WORK = Path("work")
FETCHED = WORK / "fetched.txt"
INDEX = AUDIT_INDEX
IMAGES = WORK / "images.npy"
PICTURES = WORK / "pictures.arrow"
MASKS = WORK / "masks.arrow"  # empty for a set without any
GIVEN = WORK / "given"
ROW_ORDERS = WORK / "row_orders"
LOST_IDS = WORK / "lost_ids.arrow"
PAGE_PICTURES = WORK / "page_pictures.arrow"
UNLABELLED = WORK / "unlabelled"  # a store like the audit's own
SUGGESTIONS = UNLABELLED / "suggestions.arrow"
KEYS = WORK / "keys"
PLAN = WORK / "plan.json"
INPUTS = WORK / "inputs.npy"
PROBABILITIES = WORK / "probabilities.npy"
EVIDENCE = WORK / "evidence.arrow"
NEIGHBOURS = WORK / "neighbours.arrow"
NAMES = WORK / "names.arrow"
GHOSTS = WORK / "ghosts.arrow"
TWINS = WORK / "twins.arrow"
COPIES = WORK / "copies.arrow"
SUSPECT_PAIRS = WORK / "suspect_pairs.arrow"  # too weak to report, but `ghost split` heeds them
FLAWS = WORK / "flaws.arrow"
BELIEFS = WORK / "beliefs.arrow"
DENSE = WORK / "dense"  # what the dense heads have learnt and observed
PROPOSALS = WORK / "proposals.arrow"
CONSENSUS = WORK / "consensus.arrow"
SELF_CHECK = WORK / "self_check.json"
RECEIPTS = WORK / "trained"
LOCKS = WORK / "locks"
CONFIG = WORK / "config.json"
PROFILE = WORK / "profile" / "config.yaml"

VERIFIED = ".decisions.csv"  # how the name ends of what `ghost apply` sends along with a set

VERDICTS = (
    AUDIT,
    AUDIT_CSV,
    SUSPECTS_CSV,
    ISSUES_CSV,
    CONFLICTS_CSV,
    OVERLAP_CSV,
    GROUPS_CSV,
    UNLABELLED_CSV,
    SUMMARY,
)
ANSWER_TABLES = (CONSENSUS_CSV, ANNOTATORS_CSV, ASK_AGAIN_CSV)  # only for several answers an image
TABLES = (*VERDICTS, SANITY_CSV, SKIPPED_CSV, TWINS_CSV)
RESULTS = (*TABLES, *map(Path, ("sanity.png", "grid.png", "suspects.png", "twins.png")), PAGE)
