#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Rewrites the tables and the chart of Documentation/performance.rst from run.py's results.

A comment on the page says what the paragraph after it is made from:

  .. make bench: machine
  .. make bench: every peer of ROW...
  .. make bench: best peer of ROW...

A ROW is a name that "run.py --list" shows, or a shell pattern for several.
A table is left alone unless the run had all of its rows, and the rest unless it had every row.
"""

import argparse
import itertools
import re
import shutil
import sys
from fnmatch import fnmatch
from pathlib import Path

import results
import table
from results import Result

PAGE = Path(__file__).resolve().parents[2] / "Documentation/performance.rst"
GENERATED = re.compile(r"^\.\. make bench: (.*)\n\n(?:.+\n)+", re.MULTILINE)


def rst_table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    rule = ["=" * width for width in widths]
    heading, *body = rows
    return ["  ".join(map(str.ljust, row, widths)).rstrip()
            for row in [rule, heading, rule, *body, rule]]


def ratio(result: Result) -> str:
    value = result.ratio(result.best_peer())
    if value is None:
        return ""
    shown = f"{value:.2f}" if value < 10 else results.number(value)
    return f"**{shown}**" if value < table.LEVEL.times else shown


def best_peer_table(found: list[Result]) -> list[list[str]]:
    rows = [["load", "twq (range)", "best peer", "ratio"]]
    for result in found:
        ours, best = result.figure.subject, result.best_peer()
        rows.append([f"{result.title} ({result.figure.unit})",
                     f"{result.shown(ours)} {result.spread(ours)}",
                     best and f"{best} {result.shown(best)}", ratio(result)])
    return rows


def every_peer_table(found: list[Result]) -> list[list[str]]:
    """A cell has all the figures of a row, each from the better form ("NAME, FORM") of a peer."""

    def cell(result: Result, column: str) -> str:
        forms = [name for name in result.runs if name.split(",")[0] == column]
        best = max if result.figure.more_is_better else min
        return result.shown(best(forms, key=result.median)) if forms else ""

    names = [name.split(",")[0] for result in found for name in result.runs]
    columns = list(dict.fromkeys(names))
    groups = [list(group) for _, group in itertools.groupby(found, lambda result: result.row)]
    has_ratio = all(len(group) == 1 for group in groups)
    rows = [["load", *columns] + ["ratio"] * has_ratio]
    for group in groups:
        title = group[0].title.removesuffix(f": {group[0].figure.label}")
        cells = [" / ".join(filter(None, (cell(result, column) for result in group)))
                 for column in columns]
        rows.append([title, *cells] + [ratio(group[0])] * has_ratio)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("json", type=Path)
    path = parser.parse_args().json
    about, found = results.read(path)
    measured = {result.row for result in found if result.figure.subject in result.runs}
    names = [row.name for rows in table.SECTIONS.values() for row in rows]

    def rewrite(match: re.Match[str]) -> str:
        kind, _, patterns = match[1].partition(" of ")
        wanted = [name for pattern in patterns.split() or ["*"]
                  for name in names if fnmatch(name, pattern)]
        if not measured.issuperset(wanted):
            print(f"Not all was run for '{match[1]}', so it stays as it was.", file=sys.stderr)
            return match[0]
        if kind == "machine":
            lines = [f":{key}: {value}" for key, value in about.items()]
        else:
            layout = {"every peer": every_peer_table, "best peer": best_peer_table}[kind]
            shown = [result for name in wanted for result in found if result.row == name]
            lines = rst_table(layout(shown))
        return "\n".join([f".. make bench: {match[1]}", "", *lines, ""])

    PAGE.write_text(GENERATED.sub(rewrite, PAGE.read_text()))
    if measured.issuperset(names):
        shutil.copy(path.with_suffix(".svg"), PAGE.with_suffix(".svg"))


if __name__ == "__main__":
    main()
