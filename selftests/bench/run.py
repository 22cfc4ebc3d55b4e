#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Runs twq and its peers in turn, several times over, and prints medians and ratios."""

import argparse
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    load: str
    producers: int
    workers: int
    # Operations in a round for each contestant, so that none takes much under 0.2 s.
    counts: dict[str, int]


EMPTY = {"twq": 20_000_000, "ForkJoinPool": 6_000_000, "oneTBB": 1_500_000, "GLib": 1_500_000}
TPE, STPE, FJP = "ThreadPoolExecutor", "ScheduledThreadPoolExecutor", "ForkJoinPool"
ROWS = [
    *(Row("empty", p, w, EMPTY) for p, w in [(1, 2), (1, 1), (4, 4)]),
    Row("submit-and-wait", 1, 2, {"twq": 200_000, FJP: 10_000, TPE: 10_000}),
    Row("invoke-all", 1, 2, {"twq": 3_000_000, FJP: 2_000_000, TPE: 1_000_000}),
    Row("schedule-and-cancel", 1, 2, {"twq": 1_000_000, STPE: 1_000_000}),
    Row("abort", 1, 1, {"twq": 5_000_000, TPE: 100_000}),
    *(
        Row(policy, 1, 1, {"twq": 5_000_000, TPE: 5_000_000})
        for policy in ["caller-runs", "discard", "discard-oldest"]
    ),
    Row("spill", 1, 1, {"twq": 1_000_000, TPE: 1_000_000}),
    Row("new-thread", 1, 1, {"twq": 5_000, TPE: 2_000}),
    Row("block", 1, 1, {"twq": 3_000_000, TPE: 500_000}),
]


def command(build: Path, contestant: str) -> list[str]:
    native = {"twq": "twq", "oneTBB": "tbb", "GLib": "glib"}
    if contestant in native:
        return [str(build / native[contestant])]
    return ["java", "-cp", str(build), "Jdk", contestant]


def measure(build: Path, row: Row, runs: int) -> dict[str, list[float]]:
    rates: dict[str, list[float]] = {contestant: [] for contestant in row.counts}
    for _ in range(runs):
        for contestant, count in row.counts.items():
            arguments = [row.load, str(row.producers), str(row.workers), str(count)]
            output = subprocess.check_output(command(build, contestant) + arguments)
            rates[contestant].append(float(output) / 1e6)
    return rates


def report(row: Row, rates: dict[str, list[float]]) -> None:
    medians = {contestant: statistics.median(runs) for contestant, runs in rates.items()}
    print(f"\n{row.load}: {row.producers} producer(s), {row.workers} worker(s)")
    for contestant, runs in rates.items():
        spread = f"({min(runs):.3g} to {max(runs):.3g})"
        ratio = "" if contestant == "twq" else f"twq is {medians['twq'] / medians[contestant]:.2f}x"
        print(f"  {contestant:<28}{medians[contestant]:8.3g} M/s  {spread:<22}{ratio}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with the contestants")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--load", choices=sorted({row.load for row in ROWS}))
    options = parser.parse_args()
    print(f"Millions of operations a second: median (range) of {options.runs} interleaved runs.")
    for row in ROWS:
        if options.load in (None, row.load):
            report(row, measure(options.build, row, options.runs))


if __name__ == "__main__":
    main()
