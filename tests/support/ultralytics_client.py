"""Answers each task and path of a YAML file on standard input with what Ultralytics would train on.

It is a process of its own, since importing Ultralytics patches Pillow, OpenCV and torch. It is
started offline, with a settings folder of its own.
"""

import json
import sys

answers, sys.stdout = sys.stdout, sys.stderr

from ultralytics import settings  # noqa: E402
from ultralytics.data import YOLODataset, utils  # noqa: E402

settings.update(sync=False)
utils.check_font = lambda name: None  # it would download one

for line in sys.stdin:
    found, (task, path) = [], line.strip().split(" ", 1)
    try:
        data = utils.check_det_dataset(path, autodownload=False)
        for split in (split for split in ("train", "val", "test") if data.get(split)):
            for image in YOLODataset(data[split], data=data, task=task, augment=False).labels:
                labels = [data["names"][int(number)] for number in image["cls"].ravel()]
                shapes = image["segments"] if task == "segment" else image["bboxes"]
                found.append([split, image["im_file"], labels, [x.tolist() for x in shapes]])
    except Exception as error:
        found = f"{error!r}: {error.__cause__!r}"
    print(json.dumps(found), file=answers, flush=True)
