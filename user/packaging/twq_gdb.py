# SPDX-License-Identifier: GPL-2.0 OR MIT
# mypy: allow-subclassing-any
"""gdb commands for programs that use libtwq: twq pools, twq workers and twq queue.

They only read memory, so they work on a core dump too. They take no lock: a
thread that was stopped in the middle of a change may leave one entry stale.
"""

from collections.abc import Callable, Iterator

import gdb  # type: ignore[import]

Lister = Callable[[gdb.Value], Iterator[str]]


def container(pointer: gdb.Value, struct: str, *path: str) -> gdb.Value:
    """The struct whose member, reached through path, is at pointer."""
    outer = inner = gdb.lookup_type(f"struct {struct}")
    address = int(pointer)
    for name in path:
        address -= inner[name].bitpos // 8
        inner = inner[name].type
    return gdb.Value(address).cast(outer.pointer())


def members(head: gdb.Value, struct: str, *path: str) -> Iterator[gdb.Value]:
    link = head["first"]
    while link:
        yield container(link, struct, *path)
        link = link["next"]


def live_pools() -> Iterator[gdb.Value]:
    registry = gdb.lookup_static_symbol("twq_registry")
    if not registry:
        raise gdb.GdbError("libtwq is not loaded yet, or has no debug information")
    buckets = registry.value()["pools"]
    pools: list[gdb.Value] = []
    for bucket in range(buckets.type.range()[1] + 1):
        for layers in members(buckets[bucket], "twq_layers", "registry_link"):
            pools.append(layers["pool"].address)
    yield from sorted(pools, key=name_of)


def name_of(pool: gdb.Value) -> str:
    return str(pool["config"]["name"].string())


def describe_call(call: gdb.Value) -> str:
    function = str(call["fn"]).split(" ", 1)[-1].strip("<>")
    return f"{function}({int(call['arg']):#x})"


def describe_task(task: gdb.Value) -> str:
    return f"{describe_call(task)} task={int(task):#x}"


def describe_entry(entry: gdb.Value) -> str:
    if entry["fn"]:
        return describe_call(entry)
    return describe_task(container(entry["arg"], "twq_task"))


def waiting(pool: gdb.Value) -> Iterator[str]:
    """List the tasks that wait, in turn, and then the timers, soonest first."""
    ring = pool["queue"]["ring"]
    head = int(ring["head"])
    for slot in range(head, head + (int(ring["tail"]) - head) % 2**32):
        entry = ring["storage"]["slots"][slot % int(ring["storage"]["size"])]
        if entry["fn"] or entry["arg"]:
            yield f"queued {describe_entry(entry)}"
    for capacity in members(pool["queue"]["overflowing"], "twq_capacity", "link"):
        for task in members(capacity["urgent"], "twq_task", "at", "link"):
            yield f"spilled {describe_task(task)}"
        for node in members(capacity["nodes"], "twq_overflow_node", "link"):
            place = "blocked" if node["is_blocked"] else "spilled"
            yield f"{place} {describe_entry(node['entry'])}"
    delayed = pool["tasks"]["held"][gdb.lookup_type("enum twq_hold_kind")["TWQ_HOLD_TIME"].enumval]
    timers = members(delayed, "twq_task", "at", "link")
    for task in sorted(timers, key=lambda timer: int(timer["timer"]["node"]["time"])):
        yield f"timer {describe_task(task)}"


def workers(pool: gdb.Value) -> Iterator[str]:
    """List the threads that are at work for a pool, with gdb's numbers, and what each runs."""
    numbers = {thread.ptid[1]: thread.num for thread in gdb.selected_inferior().threads()}
    for run in members(pool["tasks"]["runs"], "twq_run", "link"):
        worker = run["frame"]["worker"]
        who = f"worker={worker['number']}" if worker and worker["is_worker"] else "guest"
        thread = numbers.get(int(worker["thread_id"]), "?") if worker else "?"
        doing = f"running {describe_entry(run['entry'])}" if run["active"] else "idle"
        yield f"{who} thread={thread} {doing}"


def summary(pool: gdb.Value) -> Iterator[str]:
    """List each pool's state and counts."""
    state_name = str(pool["life"]["state"].cast(gdb.lookup_type("enum twq_state")))
    yield (
        f"{state_name.removeprefix('TWQ_').lower()} workers={pool['workers']['count']} "
        f"active={pool['workers']['busy']} waiting={sum(1 for _ in waiting(pool))} "
        f"core={pool['config']['core']} max={pool['config']['max']} pool={int(pool):#x}"
    )


class Twq(gdb.Command):
    """Look at libtwq's thread pools. Each command takes the name of one, or shows all."""

    def __init__(self) -> None:
        super().__init__("twq", gdb.COMMAND_STATUS, prefix=True)


class Listing(gdb.Command):
    def __init__(self, name: str, lister: Lister) -> None:
        self.__doc__ = lister.__doc__
        self.lister = lister
        super().__init__(f"twq {name}", gdb.COMMAND_STATUS)

    def invoke(self, name: str, _from_tty: bool) -> None:
        pools = [pool for pool in sorted(live_pools(), key=name_of) if name in ("", name_of(pool))]
        if not pools:
            raise gdb.GdbError(f"no pool is named '{name}'" if name else "there are no pools")
        for pool in pools:
            for line in self.lister(pool):
                print(f"{name_of(pool)}: {line}")


Twq()
Listing("pools", summary)
Listing("workers", workers)
Listing("queue", waiting)
