# SPDX-License-Identifier: GPL-2.0 OR MIT
"""How the contenders in programs/ are run, and checked against the serial result."""

import functools
import signal
import subprocess
from pathlib import Path

from contenders import Contender, Failure, Figures, Jvm, Options, output_of, parse_figures, words

# Pools that spin at a barrier can take minutes when they lack CPUs.
CUTOFF_MS = 750
ENOUGH_MS = 400


def has_had_enough(turns: list[Figures]) -> bool:
    """A program that is far behind the others does not need more turns to show it."""
    return sum(figures.get("ms", 0) for figures in turns) >= ENOUGH_MS


@functools.cache
def serial_checksum(load: str, count: int) -> float:
    return parse_figures(output_of("programs/serial", load, f"count={count}"))["checksum"]


def checked(figures: Figures, load: str, options: Options) -> Figures:
    if figures["checksum"] != serial_checksum(load, options["count"]):
        raise Failure("its result is not that of the serial program")
    return figures


class Program(Contender):
    """A native one, started afresh for each measurement."""

    def __init__(self, name: str, program: str, *arguments: str) -> None:
        super().__init__(name)
        self.path, self.arguments = Path("programs", program), arguments

    def measure(self, load: str, options: Options) -> Figures:
        command = [str(self.path), load, *words(options), *self.arguments, f"cutoff={CUTOFF_MS}"]
        try:
            return checked(parse_figures(output_of(*command)), load, options)
        except subprocess.CalledProcessError as error:
            if error.returncode != -signal.SIGALRM:
                raise
            return {"ms": CUTOFF_MS}


class Lace(Program):
    def why_skipped(self) -> str:
        return "" if self.path.exists() else "give make LACE=DIR, a checkout built in DIR/build"


class JvmProgram(Jvm):
    MAIN_CLASS, WARM_UP_S = "Programs", 0.3

    def measure(self, load: str, options: Options) -> Figures:
        return checked(super().measure(load, options), load, options)
