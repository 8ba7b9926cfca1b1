"""Audits of boxes and of masks with made-up proposals. No backbone is run and no head is trained.

Images are 40 x 30 and are called a, b, c and so on. The source lies in `folder`/source.
"""

import numpy as np
import pyarrow as pa
from audits import clusters, request_for
from tiny_boxes import coco, picture
from tiny_sources import encoded, write_files

from ghost import steps
from ghost.dataset.regions import box_around, encode_region
from ghost.results.proposals import BOX_KINDS, MASK_KINDS, SCHEMA, ProposalNotes, write_proposals
from ghost.results.store import Store

STEMS = "abcdefghijkl"
# Each image has a `cat` and a `no`, but for the last, which has no box.
SCENES = {
    stem: ("val" if stem in "jk" else "train", [(0, 2, 4, 10, 12), (1, 20, 2, 14, 10)])
    for stem in STEMS[:-1]
} | {STEMS[-1]: ("train", [])}
# The image's letter, the kind, the chance, and the other columns. `annotation` is the box's number.
BOX_PROPOSALS = [
    ("a", "missing_box", 0.95, {"suggested": "cat", "box": (24, 16, 10, 10)}),
    ("b", "loose_box", 0.85, {"annotation": 0, "box": (4, 6, 12, 14)}),
    ("c", "background_box", 0.7, {"annotation": 1, "box": (20, 2, 14, 10)}),
    ("l", "missing_box", 0.6, {"suggested": "no", "box": (5.5, 5, 12, 9)}),
    ("a", "missing_box", 0.4, {"suggested": "no", "box": (2, 19, 9, 9)}),
    ("j", "missing_box", 0.05, {"suggested": "cat", "box": (14, 18, 8, 8)}),
]
MASK_CLASSES = ["sky", "road", "car"]
# A `region` is given as its box. Each mask has sky over road, and a car at 4, 18, 10, 8.
MASK_PROPOSALS = [
    ("l", "no_mask", 1.0, {"remark": "It has no mask."}),
    ("a", "wrong_region", 0.95, {"label": "road", "suggested": "car", "region": (24, 18, 10, 8)}),
    ("b", "shifted_mask", 0.8, {"remark": "It fits better 3 pixels to the left."}),
    ("c", "other_mask", 0.7, {"remark": "It does not fit this image."}),
    ("d", "wrong_region", 0.6, {"label": "car", "suggested": "road", "region": (4, 18, 10, 8)}),
    ("a", "wrong_region", 0.4, {"label": "sky", "suggested": "car", "region": (2, 2, 6, 6)}),
    ("e", "wrong_region", 0.05, {"label": "sky", "suggested": "road", "region": (9, 9, 6, 5)}),
]


def box_audit(folder, proposals=BOX_PROPOSALS, form=coco, scenes=SCENES, source=None):
    """Return the result folder, `folder`/audit. A given `source` is audited in place of ours."""
    source = source or write_files(folder / "source", form(scenes))
    return _audit(source, folder, proposals, BOX_KINDS)


def mask_audit(folder, proposals=MASK_PROPOSALS, source=None):
    """As `box_audit`. The last image has no mask."""
    mask = np.where(np.arange(30)[:, None] < 15, 0, np.ones(40)).astype(np.uint8)
    mask[18:26, 4:14] = 2
    files = {f"images/{stem}.png": encoded(picture(stem)) for stem in STEMS}
    files |= {f"masks/{stem}.png": encoded(mask) for stem in STEMS[:-1]}
    files["classes.txt"] = "\n".join(MASK_CLASSES).encode()
    return _audit(source or write_files(folder / "source", files), folder, proposals, MASK_KINDS)


def propose(out, proposals, checked=None):
    """Replace the proposals of a result folder, as a later audit might. Nothing is concluded."""
    store = Store.open(out)
    rows = []
    for stem, kind, chance, others in proposals:
        row = {"image": image_id(store, stem), "kind": kind, "chance": chance, **others}
        if "annotation" in row:
            row["annotation"] = f"{row['image']}#{row['annotation']}"
            given = store.index["id"].to_pylist().index(row["annotation"])
            row["label"] = store.index["label"][given].as_py()
        if "region" in row:
            x, y, width, height = row["region"]
            (pixels := np.zeros((30, 40), bool))[y : y + height, x : x + width] = True
            row |= {"region": encode_region(pixels), "box": box_around(pixels)}
        rows.append(row)
    checked = checked or (BOX_KINDS if store.has_boxes else MASK_KINDS)
    notes = ProposalNotes(checked=[*checked], remarks=[], figures={})
    write_proposals(store, pa.Table.from_pylist(rows, SCHEMA), notes)


def conclude(out, *decisions):
    """Give the verdicts again, with these decisions files."""
    source = Store.open(out).notes["source"]["location"]
    files = [str(file) for file in decisions] or None
    steps.CONCLUDE.run(out, request_for(source, out.parent / "features.npy", decisions=files))


def image_id(store, stem):
    ids = store.images_store.index["id"].to_pylist()
    return next(name for name in ids if name.rpartition("/")[2].startswith(f"{stem}."))


def _audit(source, folder, proposals, checked):
    out, features = folder / "audit", folder / "features.npy"
    steps.DECODE.update(out, request_for(source))
    store = Store.open(out)
    np.save(features, clusters(np.arange(len(store)) if store.has_masks else store.labels, 0.1))
    request = request_for(source, features, self_check=False)
    judging = steps.NEIGHBOURS, steps.NAMES, steps.FLAWS, steps.EVIDENCE, steps.JUDGE
    for step in (steps.PLAN, steps.PREPARE, steps.TWINS, *judging):
        step.update(out, request)
    propose(out, proposals, checked)
    conclude(out)
    return out
