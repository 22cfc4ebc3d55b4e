# SPDX-License-Identifier: GPL-2.0 OR MIT
"""How each kind of contender is run. Paths are from the folder that they are built in."""

import functools
import hashlib
import json
import random
import re
import subprocess
import tempfile
import time
from pathlib import Path

Options = dict[str, int]
Figures = dict[str, float]

TIMEOUT_S = 120
BLOCKS = Path("data/blocks")
TREE = Path("data/tree")
# The collector that the JDK recommends for throughput. It also does nothing between rounds.
JAVA = ["java", "-XX:+UseParallelGC", "-Xms1g", "-Xss8m"]


class Failure(Exception):
    """A contender gave no figure, or a wrong answer."""


class Contender:
    def __init__(self, name: str) -> None:
        self.name = name

    def measure(self, load: str, options: Options) -> Figures:
        raise NotImplementedError

    def why_skipped(self) -> str:
        """Empty unless it is optional and absent."""
        return ""

    def close(self) -> None:
        """Ends what it has kept running from one measurement to the next."""


def output_of(*command: str) -> str:
    return subprocess.check_output(command, text=True, timeout=TIMEOUT_S)


def words(options: Options) -> list[str]:
    return [f"{key}={value}" for key, value in options.items()]


def parse_figures(line: str) -> Figures:
    return {key: float(value) for key, value in (word.split("=") for word in line.split())}


@functools.cache
def steps_per_microsecond() -> int:
    """Measured once, so that all contenders get tasks of the very same length."""
    return int(parse_figures(output_of("./threads", "work", "count=1"))["steps"])


def cached_blocks() -> Path:
    """The file for the read loads, which is in the page cache on return."""
    BLOCKS.parent.mkdir(exist_ok=True)
    output_of("./threads", "read", f"file={BLOCKS}", "count=1")
    subprocess.run(["cat", BLOCKS], stdout=subprocess.DEVNULL, check=True)
    return BLOCKS


class Native(Contender):
    """A program around bench.c, started afresh for each measurement."""

    def __init__(self, name: str, program: str, load: str = "", **options: int) -> None:
        super().__init__(name)
        self.program, self.load, self.options = program, load, options

    def measure(self, load: str, options: Options) -> Figures:
        arguments = words({"steps": steps_per_microsecond()} | options | self.options)
        if load == "read":
            arguments.append(f"file={cached_blocks()}")
        return parse_figures(output_of(f"./{self.program}", self.load or load, *arguments))


class Jvm(Contender):
    """One of the JDK's pools. Its JVM is warmed up once for a load, and sleeps between turns."""

    MAIN_CLASS, WARM_UP_S = "Jdk", 1.0

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.process: subprocess.Popen[str] | None = None

    def round(self, options: Options) -> Figures:
        assert self.process and self.process.stdin and self.process.stdout
        print(*words({"steps": steps_per_microsecond()} | options), file=self.process.stdin)
        line = self.process.stdout.readline()
        if not line:
            raise Failure("the JVM has ended")
        return parse_figures(line)

    def measure(self, load: str, options: Options) -> Figures:
        if not self.process:
            command = [*JAVA, "-cp", "classes", self.MAIN_CLASS, self.name, load]
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1)
            # At their real pace these would take minutes to get hot.
            haste = {"size": 1000, "count": 3000} if load in ("trickle", "lateness") else {}
            self.round(options | {"ms": 20} | haste)
            end = time.monotonic() + self.WARM_UP_S
            while time.monotonic() < end:
                self.round(options | {"ms": 50} | haste)
        return self.round(options)

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None


class Fio(Contender):
    def measure(self, load: str, options: Options) -> Figures:
        said = output_of(
            *"fio --name=read --ioengine=io_uring --rw=randread --bs=4k --readonly".split(),
            *"--norandommap --invalidate=0 --gtod_reduce=1 --time_based --ramp_time=50ms".split(),
            "--output-format=json",
            f"--filename={cached_blocks()}",
            f"--direct={options['direct']}",
            f"--iodepth={options['size']}",
            f"--runtime={options['ms']}ms",
        )
        return {"rate": json.loads(said)["jobs"][0]["read"]["iops"]}


def small_files() -> Path:
    """20,000 files of up to 16 KiB, in 200 folders."""
    if not TREE.exists():
        chance, unfinished = random.Random(1), TREE.with_suffix(".new")
        for number in range(20_000):
            file = unfinished / str(number % 200) / str(number)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(chance.randbytes(chance.randrange(16384)))
        unfinished.rename(TREE)
        output_of("sync", "--file-system", str(TREE))
    return TREE


@functools.cache
def digests_of(path: Path) -> list[str]:
    files = [file for file in [path, *path.rglob("*")] if file.is_file()]
    return sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in files)


class Hasher(Contender):
    """A shell command that writes the SHA-256 of each file at or under $1 to files in $2."""

    def __init__(self, name: str, command: str) -> None:
        super().__init__(name)
        self.command = command

    def measure(self, load: str, options: Options) -> Figures:
        path = small_files() if load == "sum-tree" else cached_blocks()
        expected = digests_of(path)
        with tempfile.TemporaryDirectory(dir="data") as folder:
            start = time.monotonic()
            output_of("sh", "-c", self.command, "sh", str(path), folder)
            seconds = time.monotonic() - start
            said = "".join(file.read_text() for file in Path(folder).iterdir())
        if sorted(re.findall(r"\b[0-9a-f]{64}\b", said)) != expected:
            raise Failure("its digests are wrong")
        return {"seconds": seconds}
