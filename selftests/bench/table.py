# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Every load, who runs it, what is read off it and the goal for that."""

import os
from dataclasses import dataclass, field, replace

from contenders import Contender, Fio, Hasher, Jvm, Native, Options
from parallel import CUTOFF_MS, JvmProgram, Lace, Program
from results import LIMIT, SERIAL, Figure, Goal
from servers import Httpd, Kvd, Nginx, Redis, Tomcat


@dataclass(frozen=True)
class Row:
    name: str
    # With {producers}, {workers} and {size} for its options, and {us} for a size in nanoseconds.
    title: str
    load: str
    contenders: list[Contender]
    figures: list[Figure]
    options: Options = field(default_factory=dict)
    # For one that is slow, and gives much the same every time.
    most_runs: int | None = None
    # How many other processes spin meanwhile.
    neighbours: int = 0
    # How many CPUs the contenders may use, if not all.
    cpus: int | None = None


TWQ, MEMORY = Native("twq", "twq"), Native("twq", "twq_memory")
GLIB, LIBUV, ASIO = Native("GLib", "glib"), Native("libuv", "libuv"), Native("Asio", "asio")
TBB, RAYON, THREADS = Native("oneTBB", "tbb"), Native("rayon", "rayon"), Native(LIMIT, "threads")
TBB_GROUP = Native("oneTBB, task_group", "tbb", load="empty-in-group")
FJP, TPE = Jvm("ForkJoinPool"), Jvm("ThreadPoolExecutor")
POOLS = [TWQ, FJP, TPE, TBB, RAYON, ASIO, GLIB, LIBUV]
STEALERS = [TWQ, FJP, TBB, RAYON]
BOUNDED = [TWQ, Jvm("ThreadPoolExecutor, array"), Jvm("ThreadPoolExecutor, linked")]
TIMERS = [TWQ, Jvm("ScheduledThreadPoolExecutor")]

TWICE, AHEAD = Goal(times=2), Goal(times=1)
NEAR_LIMIT = Goal(times=0.98, against=LIMIT)


def millions(*goals: Goal) -> list[Figure]:
    return [Figure("rate", "M/s", 1e-6, goals, more_is_better=True)]


def thousands(*goals: Goal, label: str = "", subject: str = "twq") -> list[Figure]:
    return [Figure("rate", "k/s", 1e-3, goals, label, subject, more_is_better=True)]


def microseconds(key: str, label: str, *goals: Goal, subject: str = "twq") -> list[Figure]:
    return [Figure(key, "us", 1e-3, goals, label, subject)]


def latency(*goals: Goal) -> list[Figure]:
    median = microseconds("latency_ns", "median delay", *goals)
    return median + microseconds("latency_p99_ns", "99th percentile")


def shape(producers: int, workers: int) -> Options:
    return {"producers": producers, "workers": workers}


CPUS = len(os.sched_getaffinity(0))
FORKERS: list[Contender] = [
    Program(SERIAL, "serial"), Program("twq", "twq"), Program("oneTBB", "tbb"),
    Program("GNU OpenMP", "gnu_openmp"), Program("LLVM OpenMP", "llvm_openmp"),
    Program("rayon", "rayon"), JvmProgram("ForkJoinPool"), Lace("Lace", "lace"),
]
LOOPERS = [*FORKERS, Program("pthreadpool", "pthreadpool")]
EVEN_LOOPERS = [*LOOPERS, Program("oneTBB, static", "tbb", "settings=static")]
# Three per cent is within the noise.
LEVEL = Goal(times=0.97)


def run_time(*goals: Goal) -> list[Figure]:
    return [Figure("ms", "ms", 1, goals, cutoff=CUTOFF_MS)]


def program(load: str, title: str, count: int, contenders: list[Contender], *goals: Goal) -> Row:
    return Row(f"program-{load}", title, load, contenders, run_time(*goals or [LEVEL]),
               {"count": count, "workers": CPUS})


PROGRAMS = [
    program("tree", "lopsided tree, {count:,} forks", 2_000_000, FORKERS,
            Goal(times=1.4, against="rayon"), Goal(times=0.8, against="Lace")),
    program("quicksort", "quicksort of {count:,}", 3_000_000, FORKERS),
    program("stencil", "stencil, {count:,} short loops", 10_000, EVEN_LOOPERS),
    program("mandelbrot", "Mandelbrot, one uneven loop", 1000, LOOPERS),
    program("queens", "{count} queens", 13, FORKERS),
    program("search", "unbalanced tree search", 4000, FORKERS),
    program("matmul", "blocked matrix multiply", 400, EVEN_LOOPERS),
    program("prefix", "prefix sums", 2_000_000, EVEN_LOOPERS),
    program("elimination", "Gaussian elimination", 600, EVEN_LOOPERS),
    program("axpy", "axpy, tiny iterations", 100_000, EVEN_LOOPERS),
    program("forks", "{count:,} empty forks", 1_000_000, FORKERS, Goal(times=2, against="rayon")),
]


def variant(row: Row, name: str, title: str, threads: int, *goals: Goal) -> Row:
    return replace(row, name=name, title=title, figures=run_time(*goals),
                   contenders=[each for each in row.contenders if each.name != SERIAL],
                   options=row.options | {"workers": threads}, most_runs=3)


SWEEP = [
    replace(variant(row, f"sweep-{row.load}-{threads}", row.title + " on {workers}", threads),
            most_runs=1 if threads == 1 else 3, cpus=threads)
    for row in PROGRAMS
    for threads in [2**power for power in range((CPUS - 1).bit_length())]
]
LEVEL_WITH_TBB = replace(LEVEL, against="oneTBB")
CONTENTION = [
    *(variant(row, f"crowded-{row.load}", row.load + ", 4 threads a CPU", 4 * CPUS, LEVEL_WITH_TBB)
      for row in PROGRAMS[:4]),
    *(replace(variant(row, f"busy-{row.load}", row.load + ", busy neighbour", CPUS, LEVEL_WITH_TBB),
              neighbours=(CPUS + 1) // 2) for row in PROGRAMS[:4]),
    Row("afterwards", "CPU used in the {count} ms after a loop", "afterwards", LOOPERS[1:],
        [Figure("cpu_ms", "ms", 1)], {"count": 250, "workers": CPUS}, most_runs=1),
]
PARALLEL = {"Programs": PROGRAMS, "Fewer threads": SWEEP, "Contention": CONTENTION}

SHAPE = "{producers} x {workers}"
TASKS = [
    *(
        Row(f"empty-{p}x{w}", f"empty tasks, {SHAPE}", "empty", [*POOLS, TBB_GROUP],
            millions(TWICE), shape(p, w))
        for p, w in [(1, 1), (1, 2), (4, 4), (16, 16)]
    ),
    Row("work-1us", "tasks of {us} us", "work", [*POOLS, THREADS], millions(AHEAD), {"size": 1000}),
    Row("work-100us", "tasks of {us} us", "work", [*POOLS, THREADS], thousands(NEAR_LIMIT),
        {"size": 100_000}),
    Row("work-uneven", "uneven tasks, {us} us on average", "uneven", [*POOLS, THREADS],
        thousands(NEAR_LIMIT), {"size": 20_000}),
    Row("invoke-all", "invoke-all of {size:,}", "invoke-all", POOLS, millions(TWICE),
        {"size": 1000}),
    Row("spawn", "recursive spawn of {size:,} in a group", "spawn", STEALERS, millions(AHEAD),
        {"size": 10_000}),
    Row("create", "create, run one task, destroy", "create",
        [pool for pool in POOLS if pool is not LIBUV], microseconds("ns_each", "", AHEAD)),
]

LATENCY = [
    Row("round-trip", "post to a busy-waiting caller's result", "round-trip", POOLS,
        microseconds("ns_each", "", TWICE)),
    Row("submit-and-wait", "submit and wait", "submit-and-wait", POOLS, thousands(TWICE)),
    Row("trickle", "a task every {us} us", "trickle", POOLS,
        latency(Goal(times=1, against="GLib"))
        + microseconds("cpu_ns", "CPU a task", Goal(times=1, against="GLib")),
        {"size": 1_000_000, "count": 150}),
    Row("timer-lateness", "timers {us} us apart", "lateness", TIMERS, latency(AHEAD),
        {"size": 1_000_000, "count": 200}),
]


def open_loop(gap_us: int, *tail_goals: Goal) -> Row:
    """The count is fixed, so that every contender gets the very same moments, for 150 ms."""
    figures = [
        *microseconds("latency_ns", "median delay"),
        Figure("latency_p99_ns", "us", 1e-3, tail_goals, "99th percentile", traded=True),
        Figure("cpu_ns", "us", 1e-3, (), "CPU a task", traded=True),
    ]
    return Row(f"open-loop-{gap_us}us", "random gaps of {us} us", "open-loop",
               [TWQ, TBB, RAYON, ASIO, GLIB, LIBUV], figures,
               {"size": gap_us * 1000, "count": 150_000 // gap_us})


WITHIN_TWICE = Goal(times=0.5)
OPEN_LOOP = [open_loop(1), open_loop(3, WITHIN_TWICE), *map(open_loop, [10, 50, 200, 1000])]

FULL = {"workers": 1, "size": 64}
BOUNDS = [
    Row("queue-64", "queue of {size}, " + SHAPE, "block", BOUNDED, millions(TWICE), {"size": 64}),
    Row("reject-block", "reject: block", "block", BOUNDED, millions(), FULL),
    Row("hand-off", f"hand-off, {SHAPE}", "hand-off", [TWQ, TPE], millions(TWICE)),
    Row("eager", "eager growth from 1 to {workers}", "eager", [TWQ, TPE], millions(TWICE),
        {"workers": 4, "size": 4096}),
    *(
        Row(f"reject-{policy}", f"reject: {policy}", policy, BOUNDED, millions(), FULL)
        for policy in ["abort", "caller-runs", "discard", "discard-oldest"]
    ),
    Row("reject-spill", "reject: spill", "spill", BOUNDED, millions(), FULL | {"count": 1_000_000}),
    Row("reject-new-thread", "reject: new-thread", "new-thread", BOUNDED, thousands(), FULL),
]

LANES = Native("twq", "twq_lanes")
FUTURES = [Jvm(f"CompletableFuture, {pool.name}") for pool in (FJP, TPE)]


def graph(load: str, title: str) -> Row:
    lightweight = Native("oneTBB, lightweight", "tbb", load=f"{load}-lightweight")
    return Row(f"graph-{load}", title, load,
               [Native("twq", "twq_graphs"), TBB, lightweight, *FUTURES], millions(TWICE),
               {"size": 10_000})


ORDERING = [
    Row("lane-1", "one lane of limit 1", "strands", [LANES, ASIO], millions(TWICE), {"size": 1}),
    Row("lane-1000", "{size:,} lanes of limit 1", "strands", [LANES, ASIO], millions(TWICE),
        {"size": 1000}),
    Row("lane-priorities", "random priorities, {size:,} waiting", "priorities", [LANES, TPE],
        millions(TWICE), {"size": 1024}),
    graph("wavefront", "a square wavefront of {size:,}"),
    graph("chain", "a chain of {size:,}"),
    graph("fan-in", "a fan-in of {size:,}"),
]

TIMING = [
    Row("timer-cancel", "cancel and schedule, {size:,} pending", "schedule-and-cancel", TIMERS,
        millions(TWICE), {"size": 1_000_000, "count": 200_000}),
]

NONE = (Goal(at_most=0),)
COSTS = [
    Row("idle", "an idle pool", "idle", [TWQ],
        [Figure("wakeups_per_s", "a second", 1, NONE, "wake-ups"),
         Figure("cpu_ns_per_s", "us a second", 1e-3, NONE, "CPU")], {"ms": 1000}, most_runs=3),
    Row("memory-allocations", "allocations", "allocations", [MEMORY],
        [Figure("allocations", "a task", 1, NONE)], most_runs=3),
    Row("memory-pool", "a default pool, before its threads", "pool-size", [MEMORY],
        [Figure("bytes", "KiB", 1 / 1024, (Goal(at_most=64),))]),
    Row("memory-queue", "a full queue of 10 x {size:,}", "queue-size", [MEMORY],
        [Figure("bytes", "bytes a task", 1),
         Figure("growth", "times", 1, (Goal(at_most=10.5),), "against a tenth of it")],
        {"size": 100_000}),
]

BATCHES = Native("twq, batches", "twq_io", load="read-batches")
READERS = [Native("twq", "twq_io"), BATCHES, Native("libuv", "libuv", workers=4),
           Native("libuv, 64 threads", "libuv", workers=64)]
TWICE_LIBUV = Goal(times=2, against="libuv")
IN_BATCHES = thousands(label="in batches", subject=BATCHES.name)
READS = [
    Row("read-direct", "4 KiB reads at depth {size}, O_DIRECT", "read", [*READERS, Fio("fio")],
        thousands(TWICE_LIBUV, Goal(times=0.95, against="fio")) + IN_BATCHES,
        {"size": 64, "direct": 1}),
    Row("read-cached", "4 KiB reads at depth {size}, cached", "read", [*READERS, THREADS],
        thousands(TWICE_LIBUV) + IN_BATCHES, {"size": 64, "direct": 0}),
]

WEB: list[Contender] = [Httpd(), Nginx(), Nginx(caches=True), Tomcat()]
STORES: list[Contender] = [Kvd(), Redis()]
SERVING = [
    *thousands(AHEAD, label="rate"),
    *microseconds("latency_p99_ns", "99th percentile"),
    *microseconds("cpu_ns", "CPU each"),
]
HTTP = [
    Row(f"http-{length}", "a file of {length:,} bytes", "http", WEB, SERVING,
        {"size": 64, "length": length}) for length in (5, 4096, 100_000)
]
IDLE_CONNECTIONS = [
    Row("http-idle", "{size:,} idle connections", "idle-connections", [WEB[0], WEB[1], WEB[3]],
        [Figure("bytes", "bytes", 1, (Goal(at_most=1024),), "memory each"),
         Figure("cpu_ns_per_s", "us a second", 1e-3, NONE, "CPU")], {"size": 10_000}, most_runs=3),
]
KEYS = [
    Row("kv-set", "durable SET from {size} clients", "set", STORES, SERVING,
        {"size": 50, "count": 20_000}),
    Row("kv-get", "GET from {size} clients", "get", STORES, SERVING, {"size": 50, "count": 50_000}),
]


def hashers(tool: str, name: str) -> list[Contender]:
    """Alone, and in parallel. There each process has its own file, or they would mix lines."""
    each = 'find "$1" -type f -print0 | xargs -0'
    in_parallel = f"""-P "$(nproc)" -n 1000 sh -c 'exec {tool} "$@" >"$0/$$"' "$2" """
    return [Hasher(name, f'{each} {tool} >"$2/sums"'),
            Hasher(f"{name}, xargs -P", f"{each} {in_parallel}")]


def milliseconds(*goals: Goal) -> list[Figure]:
    return [Figure("seconds", "ms", 1e3, goals)]


TWQCTL = Hasher("twq", 'prefix/bin/twqctl sum "$1" >"$2/sums"')
SHA256SUM, OPENSSL = hashers("sha256sum", "sha256sum"), hashers("openssl dgst -sha256", "openssl")
SUMS = [
    Row("sum-file", "sum of a 256 MiB file", "sum-file", [TWQCTL, SHA256SUM[0], OPENSSL[0]],
        milliseconds(AHEAD)),
    Row("sum-tree", "sum of 20,000 small files", "sum-tree", [TWQCTL, *SHA256SUM, *OPENSSL],
        milliseconds(AHEAD, Goal(times=2, against="sha256sum"))),
]

SECTIONS = PARALLEL | {
    "Open loop": OPEN_LOOP,
    "Latency": LATENCY,
    "Tasks": TASKS,
    "Bounds and reject policies": BOUNDS,
    "Lanes and dependencies": ORDERING,
    "Timers": TIMING,
    "Idleness and memory": COSTS,
    "Reads": READS,
    "HTTP": HTTP,
    "Idle connections": IDLE_CONNECTIONS,
    "Keys and values": KEYS,
    "twqctl sum": SUMS,
}


def untuned(row: Row) -> Row:
    """The same load, with numbers that are no power of two and that nobody has tuned for."""
    options = shape(1, 2) | row.options
    options["producers"] = {1: 1, 4: 5, 16: 11}[options["producers"]]
    options["workers"] = {1: 3, 2: 5, 4: 7, 16: 23}.get(options["workers"], options["workers"] + 3)
    if "size" in options:
        options["size"] = max(options["size"] * 37 // 100, 1)
    return replace(row, options=options)
