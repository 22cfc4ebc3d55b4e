#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Prints the results that run.py has saved, as text or as reStructuredText."""

import argparse
import itertools
import json
import math
import statistics
from dataclasses import asdict, dataclass
from pathlib import Path

# The contender that has no pool. It is shown, but is nobody's best peer.
LIMIT = "bare threads"


@dataclass(frozen=True)
class Goal:
    """So many times as good as a contender (by default the best peer), or a bound on the figure."""

    times: float = 0
    against: str = ""
    at_most: float | None = None

    def __str__(self) -> str:
        if self.at_most is not None:
            return f"at most {self.at_most:g}"
        return f"{self.times:g}x {self.against or 'the best'}"


@dataclass(frozen=True)
class Figure:
    """One of the numbers that a load's contenders print."""

    key: str
    unit: str
    scale: float
    goals: tuple[Goal, ...] = ()
    label: str = ""
    # Which of twq's contenders it judges.
    subject: str = "twq"
    more_is_better: bool = False
    # A pool can buy one of a row's two traded figures with the other, so they are judged together.
    traded: bool = False


@dataclass(frozen=True)
class Result:
    section: str
    row: str
    title: str
    options: dict[str, int]
    figure: Figure
    # What each contender got in each run, in the figure's unit.
    runs: dict[str, list[float]]

    def median(self, contender: str) -> float:
        return statistics.median(self.runs[contender])

    def best_peer(self) -> str:
        peers = [name for name in self.runs if name not in (self.figure.subject, LIMIT)]
        best = max if self.figure.more_is_better else min
        return best(peers, key=self.median) if peers else ""

    def ratio(self, other: str) -> float | None:
        """Above 1 if twq is the better."""
        if self.figure.subject not in self.runs or other not in self.runs:
            return None
        ours, theirs = self.median(self.figure.subject), self.median(other)
        above, below = (ours, theirs) if self.figure.more_is_better else (theirs, ours)
        return above / below if below else None

    def is_beaten_by(self, other: str) -> bool:
        ours, theirs = self.median(self.figure.subject), self.median(other)
        return theirs > ours if self.figure.more_is_better else theirs < ours

    def meets(self, goal: Goal) -> bool | None:
        """None if a contender that it takes to tell was not run."""
        if goal.at_most is not None:
            subject = self.figure.subject
            return self.median(subject) <= goal.at_most if subject in self.runs else None
        ratio = self.ratio(goal.against or self.best_peer())
        return None if ratio is None else ratio >= goal.times

    def verdicts(self) -> list[str]:
        lines = []
        for goal in self.figure.goals:
            verdict = {True: "met", False: "missed", None: "not judged"}[self.meets(goal)]
            ratio = self.ratio(goal.against)
            lines.append(f"{goal}: {verdict}" + (f" ({times(ratio)})" if ratio else ""))
        return lines

    def spread(self, contender: str) -> str:
        return f"({number(min(self.runs[contender]))} to {number(max(self.runs[contender]))})"


@dataclass(frozen=True)
class TradeOff:
    """A row's two traded figures. The goal is that no peer is better than twq in both."""

    first: Result
    second: Result

    def better_in_both(self) -> list[str] | None:
        """None unless twq and a peer were both run."""
        subject, both = self.first.figure.subject, (self.first, self.second)
        if subject not in self.first.runs or not self.first.best_peer():
            return None
        return [name for name in self.first.runs if all(each.is_beaten_by(name) for each in both)]

    def verdict(self) -> str:
        peers = self.better_in_both()
        if peers is None:
            return "not judged"
        return f"{', '.join(peers)}: missed" if peers else "none: met"

    def cell(self, contender: str) -> str:
        if contender not in self.first.runs:
            return ""
        return f"{number(self.first.median(contender))} / {number(self.second.median(contender))}"


def trade_offs(results: list[Result]) -> list[TradeOff]:
    traded = (result for result in results if result.figure.traded)
    return [TradeOff(*pair) for _, pair in itertools.groupby(traded, lambda result: result.row)]


def trade_off_table(pairs: list[TradeOff]) -> tuple[str, list[list[str]]]:
    """Returns a caption, and the rows under their heading."""
    figures = pairs[0].first.figure, pairs[0].second.figure
    caption = " / ".join(f"{figure.label} ({figure.unit})" for figure in figures)
    names = list(dict.fromkeys(name for pair in pairs for name in pair.first.runs))
    rows = [["load", *names, "better in both"]]
    for pair in pairs:
        title = pair.first.title.removesuffix(f": {pair.first.figure.label}")
        rows.append([title, *map(pair.cell, names), pair.verdict()])
    return f"{caption}. The goal is that no peer is better in both.", rows


def number(value: float) -> str:
    """With three digits that count, and no exponent."""
    value = float(f"{value:.3g}")
    decimals = max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value:,.{decimals}f}"


def times(ratio: float | None) -> str:
    return "" if ratio is None else number(ratio) + "x"


def save(path: Path, about: dict[str, str], results: list[Result]) -> None:
    records = [
        asdict(result)
        | {
            "medians": {name: result.median(name) for name in result.runs},
            "best_peer": result.best_peer(),
            "ratio": result.ratio(result.best_peer()),
            "met": [result.meets(goal) for goal in result.figure.goals],
        }
        for result in results
    ]
    better = {pair.first.row: pair.better_in_both() for pair in trade_offs(results)}
    saved = {"about": about, "results": records, "better_in_both": better}
    path.write_text(json.dumps(saved, indent=1) + "\n")


def read(path: Path) -> tuple[dict[str, str], list[Result]]:
    saved, results = json.loads(path.read_text()), []
    for record in saved["results"]:
        goals = tuple(Goal(**goal) for goal in record["figure"]["goals"])
        record["figure"] = Figure(**record["figure"] | {"goals": goals})
        results.append(Result(**{key: record[key] for key in Result.__dataclass_fields__}))
    return saved["about"], results


def print_text(result: Result) -> None:
    better = "more" if result.figure.more_is_better else "less"
    print(f"\n{result.row}: {result.title} ({result.figure.unit}; {better} is better)")
    width = max([28, *map(len, result.runs)])
    for name in result.runs:
        ratio = "" if name == result.figure.subject else times(result.ratio(name))
        note = f"twq is {ratio}" + ", best peer" * (name == result.best_peer()) if ratio else ""
        median = number(result.median(name))
        print(f"  {name:<{width}}{median:>8}  {result.spread(name):<22}{note}".rstrip())
    for verdict in result.verdicts():
        print(f"  goal of {verdict}")


def print_summary(results: list[Result]) -> None:
    if pairs := trade_offs(results):
        caption, rows = trade_off_table(pairs)
        widths = [max(map(len, column)) for column in zip(*rows)]
        print(f"\n{caption}")
        for row in rows:
            print("  " + "  ".join(map(str.ljust, row, widths)).rstrip())
    if any(result.figure.goals for result in results):
        print("\nAgainst the best peer:")
    for result in results:
        if result.figure.goals:
            name = f"{result.row} {result.figure.label}"
            ratio = times(result.ratio(result.best_peer()))
            print(f"  {name:<42}{ratio:>8}  {'; '.join(result.verdicts())}")


def print_rst_table(rows: list[list[str]]) -> None:
    print("\n.. list-table::\n   :header-rows: 1\n")
    for row in rows:
        for column, cell in enumerate(row):
            cell = cell.replace("missed", "**missed**")
            print(f"   {' ' if column else '*'} - {cell}".rstrip())


def rst_row(result: Result) -> list[str]:
    def cell(name: str) -> str:
        return f"{number(result.median(name))} {result.spread(name)}"

    subject, best = result.figure.subject, result.best_peer()
    others = [name for name in result.runs if name not in (subject, best)]
    others.sort(key=result.median, reverse=result.figure.more_is_better)
    return [
        f"{result.title} ({result.figure.unit})",
        cell(subject) if subject in result.runs else "",
        best and f"{best} {cell(best)}",
        times(result.ratio(best)),
        "; ".join(result.verdicts()),
        "; ".join(f"{name} {number(result.median(name))}" for name in others),
    ]


def print_rst(about: dict[str, str], results: list[Result]) -> None:
    for key, value in about.items():
        print(f":{key}: {value}")
    for section, group in itertools.groupby(results, lambda result: result.section):
        heading = ["load", "twq", "best peer", "ratio", "goal", "the others"]
        members = list(group)
        rows = [heading, *map(rst_row, members)]
        filled = [i for i in range(len(heading)) if any(row[i] for row in rows[1:])]
        print(f"\n{section}\n{'~' * len(section)}")
        if pairs := trade_offs(members):
            caption, cells = trade_off_table(pairs)
            print(f"\n{caption}")
            print_rst_table(cells)
        print_rst_table([[row[i] for i in filled] for row in rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("--rst", action="store_true", help="as tables for the manual")
    arguments = parser.parse_args()
    about, results = read(arguments.json)
    if arguments.rst:
        print_rst(about, results)
    else:
        for result in results:
            print_text(result)
        print_summary(results)


if __name__ == "__main__":
    main()
