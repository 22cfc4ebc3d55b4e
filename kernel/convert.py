#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Converts a driver from Linux's workqueues to twq's, in place.

Name all of the driver's files at once, private headers included. If any of them uses something
that twq lacks, each such place is listed and no file is changed.
"""

import argparse
import re
import sys
from dataclasses import dataclass
from pathlib import Path

HEADER = "twq/workqueue.h"
INCLUDES = Path(__file__).resolve().parent.parent / "include"

# What Linux offers to drivers. Which of these twq has is read from its header.
STRUCTS = re.compile(r"work_struct|(delayed|rcu|execute)_work|workqueue_(struct|attrs)")
CALLS = re.compile(
    r"""(queue|schedule|mod)(_delayed|_rcu)?_work(_on|_node)? | enable_and_queue_work
      | (cancel|disable|enable|flush)(_delayed|_rcu)?_work(_sync)? | flush_scheduled_work
      | (alloc|alloc_ordered|create|create_freezable|create_singlethread)_workqueue(_lockdep_map)?
      | (destroy|drain|flush|__flush|show_one)_workqueue | show_(all|freezable)_workqueues
      | (delayed_)?work_pending | work_busy | work_data_bits | (current|from|to_delayed|to_rcu)_work
      | destroy(_delayed)?_work_on_stack | devm(_delayed)?_work_autocancel
      | devm_alloc(_ordered)?_workqueue | delayed_work_timer_fn
      | workqueue_(set_max_active|set_min_active|congested|sysfs_register)
      | (alloc|free|apply)_workqueue_attrs | current_is_workqueue_rescuer | set_worker_desc
      | work_on_cpu(_safe)? | schedule_on_each_cpu | execute_in_process_context
    """,
    re.VERBOSE,
)
OTHERS = re.compile(
    r"""work_func_t | (__)?(INIT|DECLARE)(_DELAYED|_DEFERRABLE|_RCU)?_WORK(_ONSTACK)?(_KEY)?
      | __(DELAYED_)?WORK_INITIALIZER | WORK_(CPU_UNBOUND|BUSY_(PENDING|RUNNING)|STRUCT_PENDING\w*)
      | WQ_(BH|UNBOUND|PERCPU|FREEZABLE|MEM_RECLAIM|HIGHPRI|CPU_INTENSIVE|SYSFS|POWER_EFFICIENT)
      | WQ_(MAX|UNBOUND_MAX|DFL|DFL_MIN)_ACTIVE | __WQ_(LEGACY|ORDERED)
      | system(_percpu|_unbound|(_dfl)?(_long)?|(_bh)?(_highpri)?)_wq
      | system(_freezable)?(_power_efficient)?_wq
    """,
    re.VERBOSE,
)
GUARD = re.compile(r"#\s*ifndef (\w+) #\s*define \1")
TOKEN = re.compile(
    r"""/\*.*?\*/ | //[^\n]* | \\\n | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
      | (?P<code> \#[ \t]*include[^\n/]*(?:/[^*/][^\n/]*)* | \#[ \t]*\w+ | \w+ | -> | \S )
    """,
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True)
class Token:
    text: str
    start: int
    before: str
    after: str

    def is_member(self) -> bool:
        return self.before in (".", "->")


class Source:
    """A C file. Its tokens leave out comments and strings."""

    def __init__(self, text: str) -> None:
        self.text = text
        found = [each for each in TOKEN.finditer(self.text) if each["code"]]
        words = ["", *(each[0] for each in found), ""]
        self.tokens = [
            Token(each[0], each.start(), words[i], words[i + 2]) for i, each in enumerate(found)
        ]

    def own_names(self) -> set[str]:
        """The variables, members and labels that are named like one of Linux's calls."""
        named = (each for each in self.tokens if each.after != "(" and CALLS.fullmatch(each.text))
        return {each.text for each in named if re.fullmatch(r"\.|->|\*|\w+", each.before)}

    def uses(self, own: set[str]) -> list[Token]:
        """The tokens that name a part of Linux's workqueue API."""

        def is_linux(token: Token) -> bool:
            if token.before == "struct":
                return bool(STRUCTS.fullmatch(token.text))
            if token.is_member():
                return False
            if CALLS.fullmatch(token.text):
                return token.after == "(" or token.text not in own
            return bool(OTHERS.fullmatch(token.text))

        return [each for each in self.tokens if is_linux(each)]

    def line_of(self, token: Token) -> int:
        return self.text.count("\n", 0, token.start) + 1

    def place_for_include(self, first_use: Token) -> int:
        """After the first run of includes outside any #if but the guard; or before all code."""
        tokens = self.tokens[: self.tokens.index(first_use) + 1]
        guarded = bool(GUARD.fullmatch(" ".join(each.text for each in tokens[:4])))
        depth = 0
        for token in tokens[4 * guarded :]:
            directive = re.sub(r"[ \t]", "", token.text)
            depth += directive.startswith("#if") - (directive == "#endif")
            if not depth and directive.startswith("#include") and "include" not in token.after:
                return self.end_of_line(token)
        return self.end_of_line(tokens[3]) if guarded else tokens[0].start

    def end_of_line(self, token: Token) -> int:
        """Past any comment that starts on the token's line."""
        end = self.text.index("\n", token.start)
        if self.text.rfind("/*", token.start, end) > self.text.rfind("*/", token.start, end):
            end = self.text.index("\n", self.text.index("*/", end))
        return end + 1

    def converted(self, uses: list[Token]) -> str:
        edits = [(each.start, len(each.text), prefixed(each.text)) for each in uses]
        if f"<{HEADER}>" not in self.text:
            edits.append((self.place_for_include(uses[0]), 0, f"#include <{HEADER}>\n"))
        text = self.text
        for start, length, new in sorted(edits, reverse=True):
            text = text[:start] + new + text[start + length :]
        return text


def read(path: Path) -> str:
    """Latin-1 takes any bytes there and back unchanged."""
    return path.read_bytes().decode("latin-1")


def prefixed(name: str) -> str:
    return ("TWQ_" if name.isupper() else "twq_") + name


def names_in(header: str, seen: set[str]) -> set[str]:
    """Every word in the code of one of twq's headers, and of those that it includes."""
    if header in seen:
        return set()
    seen.add(header)
    source = Source(read(INCLUDES / header))
    names = {each.text for each in source.tokens}
    for included in re.findall(r"#\s*include <(twq/.*)>", source.text):
        names |= names_in(included, seen)
    return names


def convert(paths: list[Path]) -> list[str]:
    """Returns the complaints, and changes the files only if there are none."""
    offered = names_in(HEADER, set())
    sources = {path: Source(read(path)) for path in paths}
    own = {name for each in sources.values() for name in each.own_names()}
    uses = {path: each.uses(own) for path, each in sources.items()}
    complaints = [
        f"{path}:{source.line_of(token)}: twq has no {token.text}"
        for path, source in sources.items()
        for token in uses[path]
        if prefixed(token.text) not in offered
    ]
    if not complaints:
        texts = {path: sources[path].converted(found) for path, found in uses.items() if found}
        for path, text in texts.items():
            path.write_bytes(text.encode("latin-1"))
    return complaints


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", metavar="FILE", type=Path, nargs="+")
    try:
        complaints = convert(parser.parse_args().files)
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}")
    if complaints:
        sys.exit("\n".join([*complaints, "No file was changed."]))


if __name__ == "__main__":
    main()
