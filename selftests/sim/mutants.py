#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Plants each bug of mutants.toml in a copy of the core, and has the simulator find it.

usage: mutants.py COMPILER-COMMAND...

The command builds the simulator but for its "-o". Prints TAP.
"""
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
CORE = HERE.parent.parent / "include/twq/core"
PROGRAMS = {"workqueue": " --workqueues", "parallel": " --parallel"}
MOST_SEEDS = 50_000


@dataclass
class Mutant:
    name: str
    file: str
    old: str
    new: str
    case: str = ""

    def search(self, seeds: int) -> str:
        programs = PROGRAMS.get(self.file.split("/")[0], "")
        return f"--small={self.case}" if self.case else f"--count={seeds}{programs}"


def simulate(mutant: Mutant | None, searches: set[str]) -> str:
    """Returns the first failure, which must replay, or nothing."""
    with tempfile.TemporaryDirectory() as folder:
        core = shutil.copytree(CORE, Path(folder, "twq/core"))
        program = Path(folder, "twq-sim")
        if mutant:
            source = core / mutant.file
            source.write_text(source.read_text().replace(mutant.old, mutant.new))
        subprocess.run([sys.argv[1], f"-I{folder}", *sys.argv[2:], "-o", program], check=True)
        for search in searches:
            run = subprocess.run([program, *search.split()], stdout=subprocess.PIPE, text=True)
            found = re.search(r"^not ok \d+ (.*?: (.*))", run.stdout, re.MULTILINE)
            if found and f"# FAILS: {found[2]}" in run.stdout:
                return found[1]
            if run.returncode:
                sys.exit(f"Bail out! {mutant}: no failure that replays\n{run.stdout[:500]}")
    return ""


def main() -> bool:
    table = tomllib.loads((HERE / "mutants.toml").read_text())
    mutants = [Mutant(name, **fields) for name, fields in table.items()]
    stale = [m for m in mutants if (CORE / m.file).read_text().count(m.old) != 1]
    if stale:
        sys.exit("\n".join(f"Bail out! {m.file} has not exactly one {m.old!r}" for m in stale))

    print(f"TAP version 13\n1..{len(mutants) + 1}")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        failures = list(threads.map(lambda m: simulate(m, {m.search(MOST_SEEDS)}), mutants))
    for number, (mutant, failure) in enumerate(zip(mutants, failures), 1):
        print("ok" if failure else "not ok", number, f"{mutant.name}:", failure or "survives")

    # Only if the true core passes the same searches were the planted bugs the cause.
    seeds = 1 + max(map(int, re.findall(r"^seed (\d+)", "\n".join(failures), re.MULTILINE)),
                    default=0)
    failure = simulate(None, {mutant.search(seeds) for mutant in mutants})
    print("not ok" if failure else "ok", len(mutants) + 1, "the true core:", failure or "passes")
    return all(failures) and not failure


if __name__ == "__main__":
    sys.exit(not main())
