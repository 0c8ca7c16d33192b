"""Counts the reasons that `check --explain` gives for the fixed bugs that were missed."""

from collections.abc import Iterator
from typing import Any

from . import fixed, markdown
from .bench import Bench
from .build import RunFailed
from .lists import FixedBug
from .recall import MISSED

NO_REASON = "(none given)"


def can_explain(bench: Bench) -> bool:
    with bench.trees.scratch() as tree:
        (tree / ".git").mkdir()
        (tree / "probe.py").write_text("x = 1\n")
        try:
            bench.build.run(tree, "--explain", "probe.py:1")
        except RunFailed:
            return False
    return True


def reasons_for(bench: Bench, bug: FixedBug) -> set[str]:
    tree = fixed.tree_before(bench.trees, bug)
    entries: list[dict[str, Any]] = []
    with bench.trees.scratch() as cache:
        for row in range(bug.before.first, bug.before.last + 1):
            entries += bench.build.run(tree, "--explain", f"{bug.before.path}:{row}", cache=cache)
    silent = [each for each in entries if each["outcome"] in ("note", "dropped", "none")]
    relevant = [each for each in silent if each["code"] in (*bug.rules, None)]
    # Most lines of a bug have no candidate. That says something only if no line has one.
    candidates = [each for each in relevant if each["outcome"] != "none"]
    names = {reason["name"] for each in candidates or relevant for reason in each["reasons"]}
    return names or {NO_REASON}


def report(bench: Bench, verdicts: dict[str, str], list_misses: bool) -> Iterator[str]:
    yield "### Why fixed bugs were missed"
    if not can_explain(bench):
        yield "Skipped: this build rejects `check --explain`."
        return
    bugs: dict[str, list[FixedBug]] = {}
    for bug in bench.lists.bugs:
        if verdicts.get(fixed.name_of(bug)) == MISSED:
            with bench.step("reasons", bug.repo):
                for reason in reasons_for(bench, bug):
                    bugs.setdefault(reason, []).append(bug)
    order = sorted(bugs, key=lambda reason: (-len(bugs[reason]), reason))
    rows = []
    for reason in order:
        languages = [bug.language for bug in bugs[reason]]
        rows.append([f"`{reason}`", len(languages), *map(languages.count, ("python", "native"))])
    yield markdown.table(["Reason", "Missed bugs", "Python", "C, C++ and CUDA"], rows)
    if list_misses and bugs:
        yield markdown.listing(f"{why}: {fixed.name_of(bug)}" for why in order for bug in bugs[why])
