#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Draws twq's ratio to the best peer, and the programs' speed-ups. Needs the system's Python."""

import argparse
from pathlib import Path

from matplotlib import figure, rcParams  # type: ignore[import]

import results
from results import Result

AHEAD, BEHIND, FAINT = "#2b6cb0", "#dd6b20", "#666666"
# Bars are cut off here, so that one huge ratio does not flatten the rest. Labels give the truth.
LEAST, MOST = 1 / 16, 16


def ratios_of(found: list[Result]) -> list[tuple[Result, float]]:
    pairs = [(result, result.ratio(result.best_peer())) for result in found]
    return [
        (result, ratio)
        for result, ratio in pairs
        if ratio and any(goal.times for goal in result.figure.goals)
    ]


def draw(about: dict[str, str], bars: list[tuple[Result, float]], path: Path) -> None:
    canvas = figure.Figure(figsize=(8.5, 1 + 0.22 * len(bars)), layout="constrained")
    axes = canvas.subplots()
    for y, (_, ratio) in enumerate(bars):
        end = min(max(ratio, LEAST), MOST)
        axes.barh(y, end - 1, left=1, height=0.7, color=AHEAD if ratio >= 1 else BEHIND)
        axes.annotate(results.times(ratio), (max(end, 1), y), (3, 0), textcoords="offset points",
                      va="center")
    axes.set_xscale("log")
    ticks = [2.0**power for power in range(-4, 5)]
    axes.set_xticks(ticks, [f"{tick:g}x" if tick >= 1 else f"1/{1 / tick:g}" for tick in ticks])
    axes.set_xlim(max(LEAST, min(0.5, *(ratio * 0.9 for _, ratio in bars))), MOST * 2.2)
    axes.minorticks_off()
    axes.set_yticks(range(len(bars)), [result.title for result, _ in bars])
    axes.set_ylim(len(bars) - 0.4, -0.6)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.grid(axis="x", color="#e4e4e4")
    axes.set_axisbelow(True)
    peers = axes.secondary_yaxis("right")
    peers.set_yticks(range(len(bars)), [result.best_peer() for result, _ in bars], color=FAINT)
    for each in (axes, peers):
        each.tick_params(length=0)
        each.spines[:].set_visible(False)
    axes.set_title("twq against the best peer on each load (further right is better)")
    axes.set_xlabel(f"{about['machine']}; medians of interleaved runs", color=FAINT)
    canvas.savefig(path, metadata={"Date": None, "Creator": None})


def draw_speed_ups(curves: dict[str, dict[str, dict[int, float]]], path: Path) -> None:
    names = list(dict.fromkeys(name for each in curves.values() for name in each))
    # The last place is the legend's.
    rows = len(curves) // 4 + 1
    canvas = figure.Figure(figsize=(11, 2.5 * rows), layout="constrained")
    lines = {}
    for place, (program, each) in enumerate(curves.items(), 1):
        axes = canvas.add_subplot(rows, 4, place, title=program, xlabel="threads")
        for name, curve in each.items():
            style = {"color": "black", "zorder": 3} if name == "twq" else {"linewidth": 0.8}
            style = {"color": f"C{names.index(name)}"} | style
            (lines[name],) = axes.plot(*zip(*sorted(curve.items())), marker=".", **style)
        axes.set_xticks(sorted({threads for curve in each.values() for threads in curve}))
        axes.set_ylim(bottom=0)
    legend = canvas.add_subplot(rows, 4, len(curves) + 1)
    legend.axis("off")
    legend.legend(lines.values(), lines.keys(), loc="center", frameon=False)
    canvas.supylabel("speed-up over the serial program")
    canvas.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    parser.add_argument("svg", type=Path)
    arguments = parser.parse_args()
    about, found = results.read(arguments.json)
    rcParams.update({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "twq"})
    sweep = arguments.svg.with_stem(arguments.svg.stem + "-sweep")
    sweep.unlink(missing_ok=True)
    if curves := results.speed_ups(found):
        draw_speed_ups(curves, sweep)
    bars = ratios_of(found)
    if bars:
        draw(about, bars, arguments.svg)
    else:
        arguments.svg.unlink(missing_ok=True)
        print("No peer was run beside twq, so there is no chart.")


if __name__ == "__main__":
    main()
