"""What is printed at the end of an audit: the findings, in a few lines."""

import shlex
import textwrap
from dataclasses import replace
from pathlib import Path

from ghost.presentation.problems import Findings, Problem, findings_of, read_summary
from ghost.results import layout
from ghost.results.readers import read_audit_table, read_result
from ghost.results.store import Store

WIDTH = 100
MOST_LINES = 15
LINES_FOR_A_PROBLEM, LINES_FOR_REMARKS = 4, 3
LONGEST_FOLDER = 36  # that is spelt out in each command


def summary(folder: Path, is_whole: bool) -> str:
    """Unless `is_whole`, only the matrix was brought up to date."""
    store = Store.open(folder)
    if not is_whole:
        sentences = read_result(store, layout.GHOSTS)[1]["findings"]
        return "\n".join([*_wrapped(" ".join(sentences)), f"See {folder / 'sanity.png'}"])
    table, notes = read_audit_table(store)
    findings = findings_of(read_summary(folder, table, notes), notes["checked"], store.task.noun)
    inside = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    if len(name := shlex.quote(str(inside))) > LONGEST_FOLDER:
        last = f"Open report.html, or run `ghost review DIR`. DIR is {name}"
    else:  # so that each command can be pasted
        last = f"Open {inside / layout.PAGE}, or run: ghost review {name}"
        steps = (replace(p, next_step=p.next_step.replace("DIR", name)) for p in findings.problems)
        findings = replace(findings, problems=[*steps])
    return "\n".join([*findings_lines(findings, MOST_LINES - 1), last])


def findings_lines(findings: Findings, most: int = MOST_LINES) -> list[str]:
    """As many problems as fit get their next step. The rest are named, or else counted."""
    head = [_shortened(findings.title), *_wrapped(findings.verdict)]
    lists = {"Looked for, and not found": findings.clean, "Not checked": findings.not_checked}
    tail = [
        line
        for title, names in lists.items()
        if names
        for line in _wrapped(f"{title}: {', '.join(names)}.")
    ]
    spare = most - len(head) - len(tail) - LINES_FOR_A_PROBLEM * bool(findings.problems)
    if findings.remarks and spare > 0:
        tail[:0] = _wrapped(f"Note: {' '.join(findings.remarks)}", min(spare, LINES_FOR_REMARKS))
    problems, room = findings.problems, most - len(head) - len(tail)
    for whole in range(len(problems), 0, -1):
        body = [line for rank, p in enumerate(problems[:whole], 1) for line in _problem(rank, p)]
        rest = "; ".join(problem.headline for problem in problems[whole:])
        also = _wrapped(f"Also: {rest}.") if rest else []
        if len(body) + len(also) <= room:
            return [*head, *body, *also, *tail]
    body = _problem(1, problems[0]) if problems else []
    more = [f"report.html has {len(problems) - 1:,} more."] * (len(problems) > 1)
    return [*head, *body, *more, *tail]


def _problem(rank: int, problem: Problem) -> list[str]:
    headline = f"{rank:>2}. {problem.headline[0].upper()}{problem.headline[1:]}."
    if len(line := f"{headline} Next: {problem.next_step}") <= WIDTH:
        return [line]
    return [*_wrapped(headline), *_wrapped(f"    Next: {problem.next_step}")]


def _wrapped(text: str, most: int | None = None) -> list[str]:
    rest = " … (more on the page)"
    return textwrap.wrap(
        text,
        WIDTH,
        subsequent_indent="    ",
        break_on_hyphens=False,
        max_lines=most,
        placeholder=rest,
    )


def _shortened(text: str) -> str:
    return textwrap.shorten(text, WIDTH, placeholder="…")
