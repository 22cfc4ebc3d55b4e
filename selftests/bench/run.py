#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Runs twq and its peers in turn, several times over, and prints medians, ratios and goals."""

import argparse
import contextlib
import os
import platform
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import results
import table
from contenders import Contender, Failure, Figures, Options, output_of
from parallel import has_had_enough
from results import Result
from table import Row

CHART_PROGRAM = Path(__file__).resolve().with_name("chart.py")
PEER_PACKAGES = """libglib2.0-dev libuv1-dev libtbb-dev libboost-dev librust-rayon-dev fio wrk
    libgomp1 libomp-dev libpthreadpool-dev libtomcat10-embed-java nginx redis-server
    openssl coreutils""".split()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("build", type=Path, help="the folder with the contenders")
    add("--programs", action="store_true", help="only the parallel programs")
    add("--load", nargs="+", default=[], metavar="REGEX", help="only the rows that match one")
    add("--only", nargs="+", default=[], metavar="REGEX", help="only the contenders that match one")
    add("--runs", type=int, default=5, help="turns for each contender (5)")
    add("--ms", type=int, default=150, help="how long a turn is timed for (150)")
    add("--set", action="append", default=[], metavar="KEY=N", help="workers=3, size=100 and so on")
    add("--one-cpu", action="store_true", help="confine everything to one CPU")
    add("--busy", action="store_true", help="beside a spinning process for each CPU")
    add("--untuned", action="store_true", help="with odd sizes and numbers of threads")
    add("--json", type=Path, help="where to save results and chart (BUILD/results.json)")
    add("--list", action="store_true", help="only name the rows, their options and contenders")
    return parser.parse_args()


def describe(arguments: argparse.Namespace) -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    each = "${Package} ${source:Upstream-Version}, "
    versions = output_of("dpkg-query", "--show", "--showformat", each, *PEER_PACKAGES)
    conditions = [name for name in ("one_cpu", "busy", "untuned") if getattr(arguments, name)]
    return {
        "machine": f"{len(os.sched_getaffinity(0))} CPUs of {model[1] if model else 'a'} "
        f"({platform.machine()}), {memory / 2**30:.0f} GiB",
        "system": f"{platform.freedesktop_os_release()['PRETTY_NAME']}, "
        f"Linux {platform.release().split('-')[0]}",
        "compilers": ", ".join(
            output_of(tool, "--version").splitlines()[0] for tool in ("cc", "rustc", "java")
        ),
        "peers": versions.rstrip(", "),
        "runs": ", ".join([f"{arguments.runs} of {arguments.ms} ms", *conditions, *arguments.set]),
        "date": time.strftime("%Y-%m-%d"),
    }


def chosen_rows(arguments: argparse.Namespace) -> Iterator[tuple[str, Row]]:
    changes = {key: int(value) for key, value in (word.split("=") for word in arguments.set)}
    loads, only = "|".join(arguments.load), "|".join(arguments.only)
    for section, rows in (table.PARALLEL if arguments.programs else table.SECTIONS).items():
        for row in map(table.untuned, rows) if arguments.untuned else rows:
            contenders = [each for each in row.contenders if re.search(only, each.name)]
            options: Options = table.shape(1, 2) | {"ms": arguments.ms} | row.options | changes
            if contenders and re.search(loads, row.name):
                yield section, replace(row, contenders=contenders, options=options)


def without_skipped(rows: list[tuple[str, Row]]) -> Iterator[tuple[str, Row]]:
    skipped = {each for _, row in rows for each in row.contenders if each.why_skipped()}
    for contender in skipped:
        print(f"SKIP {contender.name}: {contender.why_skipped()}")
    for section, row in rows:
        if contenders := [each for each in row.contenders if each not in skipped]:
            yield section, replace(row, contenders=contenders)


@contextlib.contextmanager
def spinning(count: int) -> Iterator[None]:
    spinners = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(count)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


@contextlib.contextmanager
def confined(cpus: int | None) -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cpus])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def measure(row: Row, runs: int) -> dict[str, list[Figures]]:
    """A contender that fails is reported, and left out."""
    turns: dict[str, list[Figures]] = {contender.name: [] for contender in row.contenders}
    for run in range(min(runs, row.most_runs or runs)):
        # Each follows a different one every other run.
        for contender in row.contenders[:: -1 if run % 2 else 1]:
            if contender.name not in turns or has_had_enough(turns[contender.name]):
                continue
            try:
                turns[contender.name].append(contender.measure(row.load, row.options))
            except (Failure, OSError, subprocess.SubprocessError) as error:
                print(f"{row.name}: {contender.name} FAILED: {error}", file=sys.stderr)
                contender.close()
                del turns[contender.name]
    return turns


def results_of(section: str, row: Row, turns: dict[str, list[Figures]]) -> Iterator[Result]:
    title = row.title.format(us=f"{row.options.get('size', 0) / 1000:,g}", **row.options)
    for figure in row.figures:
        runs = {
            name: [figures[figure.key] * figure.scale for figures in each]
            for name, each in turns.items()
            if name == figure.subject or not name.startswith("twq")
        }
        label = figure.label and f": {figure.label}"
        yield Result(section, row.name, title + label, row.options, figure, runs)


def run_all(rows: list[tuple[str, Row]], runs: int, found: list[Result]) -> bool:
    """Returns whether every contender got through."""
    warm: set[Contender] = set()
    load, sound = "", True

    def close_all() -> None:
        while warm:
            warm.pop().close()

    try:
        # Rows with the same load run together, since they can share a warm JVM.
        loads = [row.load for _, row in rows]
        for section, row in sorted(rows, key=lambda each: loads.index(each[1].load)):
            if row.load != load:
                close_all()
            load = row.load
            warm.update(row.contenders)
            with confined(row.cpus), spinning(row.neighbours):
                turns = measure(row, runs)
            sound &= len(turns) == len(row.contenders)
            for result in results_of(section, row, turns):
                results.print_text(result)
                found.append(result)
            sys.stdout.flush()
    finally:
        close_all()
    names = [row.name for _, row in rows]
    found.sort(key=lambda result: names.index(result.row))
    return sound


def main() -> None:
    arguments = parse_arguments()
    rows = list(chosen_rows(arguments))
    if not rows or arguments.runs < 1:
        sys.exit("Nothing to run; --list shows what there is.")
    if arguments.list:
        for _, row in rows:
            options = " ".join(f"{key}={value}" for key, value in row.options.items())
            print(f"{row.name:<22}{row.load} {options}")
            print(" " * 22 + "; ".join(contender.name for contender in row.contenders))
        return
    # So that servers and spinners are ended then too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    path = (arguments.json or arguments.build / "results.json").resolve()
    os.chdir(arguments.build)
    if arguments.one_cpu:
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    about, start = describe(arguments), time.monotonic()
    print(f"{about['machine']}. Median and range of interleaved runs: {about['runs']}.")
    found: list[Result] = []
    with spinning(len(os.sched_getaffinity(0)) if arguments.busy else 0):
        sound = run_all(list(without_skipped(rows)), arguments.runs, found)
    results.print_summary(found)
    results.save(path, about, found)
    chart = path.with_suffix(".svg")
    subprocess.run([CHART_PROGRAM, path, chart], check=True)
    print(f"\nThat took {time.monotonic() - start:.0f} s. See {path} and the charts beside it.")
    sys.exit(None if sound else "Some contenders failed.")


if __name__ == "__main__":
    main()
