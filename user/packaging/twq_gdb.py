# SPDX-License-Identifier: GPL-2.0 OR MIT
# mypy: allow-subclassing-any
"""gdb commands for programs that use libtwq: twq pools, twq workers and twq queue.

They only read memory, so they work on a core dump too. They take no lock: a
thread that was stopped in the middle of a change may leave one entry stale.
"""

from collections.abc import Callable, Iterator

import gdb  # type: ignore[import]

# As in core/pool.h; macros are not in the debug information.
STATE_SHIFT = 28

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


def heap_nodes(node: gdb.Value) -> Iterator[gdb.Value]:
    if node:
        yield node
        for side in 0, 1:
            yield from heap_nodes(node["child"][side])


def live_pools() -> Iterator[gdb.Value]:
    registry = gdb.lookup_static_symbol("twq_registry")
    if not registry:
        raise gdb.GdbError("libtwq is not loaded yet, or has no debug information")
    buckets = registry.value()["pools"]
    pools: list[gdb.Value] = []
    for bucket in range(buckets.type.range()[1] + 1):
        pools += members(buckets[bucket], "twq_pool", "registry_link")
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
    ring, head = pool["ring"], int(pool["ring"]["head"])
    for slot in range(head, head + (int(ring["tail"]) - head) % 2**32):
        entry = ring["storage"]["slots"][slot % int(ring["storage"]["size"])]
        if entry["fn"] or entry["arg"]:
            yield f"queued {describe_entry(entry)}"
    for resource in range(pool["line"].type.range()[1] + 1):
        line = pool["line"][resource]
        for task in members(line["urgent"], "twq_task", "at", "link"):
            yield f"spilled {describe_task(task)}"
        for ticket in members(line["tickets"], "twq_ticket", "link"):
            place = "blocked" if ticket["parker"] else "spilled"
            yield f"{place} {describe_entry(ticket['entry'])}"
            for i in range(int(ticket["served"]), int(ticket["sharers"])):
                yield f"{place} {describe_entry(ticket['sharer'][i])}"
    agenda = pool["time"]["timers"]
    timers = [container(node, "twq_task", "timer") for node in heap_nodes(agenda["heap"]["root"])]
    timers += members(agenda["shelf"], "twq_task", "at", "link")
    for task in sorted(timers, key=lambda timer: int(timer["timer"]["time"])):
        yield f"timer {describe_task(task)}"


def workers(pool: gdb.Value) -> Iterator[str]:
    """List the threads that are at work for a pool, with gdb's numbers, and what each runs."""
    numbers = {thread.ptid[1]: thread.num for thread in gdb.selected_inferior().threads()}
    for frame in members(pool["frames"], "twq_frame", "link"):
        who = f"worker={frame['worker']['number']}" if frame["worker"] else "guest"
        thread = numbers.get(int(frame["thread_id"]), "?")
        doing = f"running {describe_entry(frame['entry'])}" if frame["running"] else "idle"
        yield f"{who} thread={thread} {doing}"


def summary(pool: gdb.Value) -> Iterator[str]:
    """List each pool's state and counts."""
    state, count = divmod(int(pool["control"]), 1 << STATE_SHIFT)
    state_name = str(gdb.Value(state).cast(gdb.lookup_type("enum twq_state")))
    yield (
        f"{state_name.removeprefix('TWQ_').lower()} workers={count} active={pool['out']['busy']} "
        f"waiting={sum(1 for _ in waiting(pool))} core={pool['config']['core']} "
        f"max={pool['config']['max']} pool={int(pool):#x}"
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
