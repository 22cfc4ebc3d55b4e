#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""share.py LINUX

Counts the files in drivers, fs and net that queue work, and those of them that use only what twq
has. It is one TAP case. The converter must be on PYTHONPATH.
"""

import re
import sys
from collections import Counter
from pathlib import Path

import convert
from convert import read

GOAL = 0.9
FOLDERS = "drivers", "fs", "net"
QUEUES_WORK = re.compile(r"\b((queue|schedule)(_delayed)?|mod_delayed)_work(_on)?\(")
WORK_TYPE = r"struct (?:work_struct|delayed_work|workqueue_struct)"


def lines_about_work(text: str) -> convert.Source:
    """Without the other lines, the whole count takes seconds instead of minutes."""
    lines = re.sub(r"(?s)/\*.*?\*/", " ", text).splitlines()
    kept = (each for each in lines if "work" in each.lower() or "wq" in each.lower())
    return convert.Source("\n;".join(kept))


def declared_by_linux(linux: Path) -> set[str]:
    """Taken from Linux's header, so that a name which the converter overlooks is still counted."""
    tokens = convert.Source(read(linux / "include/linux/workqueue.h")).tokens
    return {
        each.text
        for each in tokens
        if (each.after == "(" and "work" in each.text.lower())
        or re.fullmatch(r"_*(WQ|WORK)_\w+|system_\w*wq", each.text)
    }


def declared_by_subsystems(linux: Path) -> set[str]:
    """Functions outside the workqueue API that take its types, and queues that others export."""
    function = rf"(?m)^(?:\w[\w *]*[ *])?(\w+)\([^();{{}}]*{WORK_TYPE} \*"
    declaration = re.compile(rf"{function}|extern {WORK_TYPE} \*(\w+);")
    headers = (linux / "include").rglob("*.h")
    texts = (read(each) for each in headers if "workqueue" not in each.name)
    found = (declaration.findall(each) for each in texts if re.search(WORK_TYPE, each))
    names = {call or queue for each in found for call, queue in each}
    return {each for each in names if not convert.CALLS.fullmatch(each)}


def is_work_item(name: str, folder: Path) -> bool:
    declaration = re.compile(rf"struct\s+(work_struct|delayed_work)\s+{name}\s*;")
    return any(declaration.search(read(each)) for each in folder.glob("*.[ch]"))


def lacking(source: convert.Source, folder: Path, offered: set[str], linux: set[str]) -> set[str]:
    own = source.own_names()
    uses = source.uses(own)
    names = {each.text for each in uses if convert.prefixed(each.text) not in offered}
    overlooked = linux - {each.text for each in uses} - own
    names |= {each.text for each in source.tokens if not each.is_member()} & overlooked
    fields = re.findall(r"\b(\w+)(?:\.work)?\.(timer|wq|cpu|entry|data)\b", source.text)
    return names | {f".{field}" for item, field in set(fields) if is_work_item(item, folder)}


def main() -> None:
    linux = Path(sys.argv[1])
    offered = convert.names_in(convert.HEADER, set())
    linux_names, subsystems = declared_by_linux(linux), declared_by_subsystems(linux)
    total = fitting = tied = 0
    reasons: Counter[str] = Counter()
    for path in (each for top in FOLDERS for each in (linux / top).rglob("*.[ch]")):
        text = read(path)
        if "_work" not in text or not QUEUES_WORK.search(text):
            continue
        source = lines_about_work(text)
        names = lacking(source, path.parent, offered, linux_names)
        reasons.update(names)
        total += 1
        fitting += not names
        tied += not names and any(each.text in subsystems for each in source.tokens)
    print("# lacking, in files:", ", ".join(f"{name} {n}" for name, n in reasons.most_common()))
    print(f"# {tied} of those that fit also pass work to another subsystem, or use its queue")
    verdict = "ok" if fitting >= GOAL * total else "not ok"
    print(f"{verdict} 1 {fitting} of {total} files ({fitting / total:.1%}) use only what twq has")
    print("1..1")


if __name__ == "__main__":
    main()
