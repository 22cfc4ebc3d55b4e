#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Prints the results that run.py has saved."""

import argparse
import itertools
import json
import math
import statistics
from dataclasses import asdict, dataclass
from pathlib import Path

# The contenders that have no pool. They are shown, but are nobody's best peer.
LIMIT, SERIAL = "bare threads", "serial"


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
    # A turn that gets this far is stopped, so the true figure is worse.
    cutoff: float | None = None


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

    def shown(self, contender: str) -> str:
        median = self.median(contender)
        return ">" * (median == self.figure.cutoff) + number(median)

    def best_peer(self) -> str:
        peers = [name for name in self.runs if name not in (self.figure.subject, LIMIT, SERIAL)]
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
        median = result.shown(name)
        print(f"  {name:<{width}}{median:>8}  {result.spread(name):<22}{note}".rstrip())
    for verdict in result.verdicts():
        print(f"  goal of {verdict}")


def print_table(caption: str, rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    print(f"\n{caption}")
    for row in rows:
        print("  " + "  ".join(map(str.ljust, row, widths)).rstrip())


def speed_ups(results: list[Result]) -> dict[str, dict[str, dict[int, float]]]:
    """Serial time over a contender's time, by program, contender and number of threads."""
    curves: dict[str, dict[str, dict[int, float]]] = {}
    serial = {each.row: each.median(SERIAL) for each in results if SERIAL in each.runs}
    for result in results:
        kind, program, *_ = *result.row.split("-"), ""
        if kind in ("program", "sweep") and (time := serial.get(f"program-{program}")):
            for name in result.runs:
                if name != SERIAL:
                    curve = curves.setdefault(program, {}).setdefault(name, {})
                    curve[result.options["workers"]] = time / result.median(name)
    return curves


def print_speed_ups(results: list[Result]) -> None:
    curves = speed_ups(results)
    names = list(dict.fromkeys(name for each in curves.values() for name in each))
    rows = [
        [program, str(threads)]
        + [number(each[name][threads]) if threads in each.get(name, {}) else "" for name in names]
        for program, each in curves.items()
        for threads in sorted({threads for curve in each.values() for threads in curve})
    ]
    if rows:
        print_table("Speed-up over the serial program:", [["program", "threads", *names], *rows])


def print_summary(results: list[Result]) -> None:
    print_speed_ups(results)
    if pairs := trade_offs(results):
        print_table(*trade_off_table(pairs))
    if any(result.figure.goals for result in results):
        print("\nAgainst the best peer:")
    for result in results:
        if result.figure.goals:
            name = f"{result.row} {result.figure.label}"
            ratio = times(result.ratio(result.best_peer()))
            print(f"  {name:<42}{ratio:>8}  {'; '.join(result.verdicts())}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    _, results = read(parser.parse_args().json)
    for result in results:
        print_text(result)
    print_summary(results)


if __name__ == "__main__":
    main()
