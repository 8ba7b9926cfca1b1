"""What an audit of several people's answers adds: three tables, and some findings."""

import json
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ghost.analysis.consensus.tables import consensus_table
from ghost.files.csv_out import write_csv
from ghost.progress import counted
from ghost.results import layout
from ghost.results.answers import answers_of, has_answers, read_consensus
from ghost.results.judged import Judged
from ghost.results.store import Store

NAMED = 3


def write_answer_sheets(store: Store, judged: Judged) -> dict[str, Any]:
    """Write the tables, and return their part of summary.json. `store` has the dropped rows too."""
    if not has_answers(store):
        _remove_earlier_sheets(store)
        return {}
    ids, answers = judged.store.index["id"], answers_of(judged.store)
    consensus = read_consensus(store).take(pc.index_in(ids, store.index["id"]).to_numpy())
    names, annotators = pa.array(store.classes), consensus.annotators
    table = consensus_table(consensus, answers, judged.verdicts, judged.examples.labels, names)
    table = table.add_column(0, "id", ids).append_column("votes", [answers.described()])
    asked = pc.indices_nonzero(table["ask_again"].is_valid())
    people = [
        "; ".join(filter(None, (answer["annotator"] for answer in cell)))
        for cell in judged.store.index["answers"].take(asked).to_pylist()
    ]
    again = table.take(asked).append_column("answered_by", pa.array(people, pa.string()))
    again = again.sort_by("ask_again").select(["id", "consensus", "chance", "votes", "answered_by"])
    write_csv(store.folder / layout.CONSENSUS_CSV, table.drop_columns("ask_again"))
    write_csv(store.folder / layout.ASK_AGAIN_CSV, again)
    write_csv(store.folder / layout.ANNOTATORS_CSV, annotators)
    counts = {
        "answers": int(answers.totals.sum()),
        "annotators": len(annotators),
        "disputed": int((answers.placed(1)[1] > 0).sum()),
        "other_consensus": len(table.filter(pc.not_equal(table["label"], table["consensus"]))),
        "ask_again": len(again),
        "unreliable": _unreliable(annotators.to_pylist()),
    }
    return {"answers": counts}


def _unreliable(annotators: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Those whose whole interval lies under that of the middle annotator."""
    return [row for row in annotators if row["high"] < annotators[len(annotators) // 2]["low"]]


def _remove_earlier_sheets(store: Store) -> None:
    """Only if the last audit here wrote them, since a user's own file may have such a name."""
    with suppress(OSError, ValueError):
        if "answers" in json.loads((store.folder / layout.SUMMARY).read_bytes()):
            for file in layout.ANSWER_TABLES:
                (store.folder / file).unlink(missing_ok=True)


def answer_findings(summary: dict[str, Any]) -> list[str]:
    if not (counts := summary.get("answers")):
        return []
    people = counted(counts["annotators"], "annotator") if counts["annotators"] else "People"
    sentences = [
        f"{people} gave {counted(counts['answers'], 'answer')}, and differ on "
        f"{counted(counts['disputed'], 'image')}. With the image weighed too, the consensus is not "
        f"the label for {counts['other_consensus']:,}; see {layout.CONSENSUS_CSV}."
        + f" One more answer would help for {counts['ask_again']:,}; see {layout.ASK_AGAIN_CSV}."
        * bool(counts["ask_again"])
    ]
    if unreliable := counts["unreliable"]:
        named = ", ".join(
            "{annotator} (right in {low:.0%} to {high:.0%})".format(**row)
            for row in unreliable[:NAMED]
        )
        more = f" and {len(unreliable) - NAMED:,} more" * (len(unreliable) > NAMED)
        sentences.append(f"Less reliable than most: {named}{more}; see {layout.ANNOTATORS_CSV}.")
    return sentences
