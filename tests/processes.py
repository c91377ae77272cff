"""Which processes descend from which, to kill a fit and to look for orphans."""

import subprocess


def _parents() -> dict[int, int]:
    """Of every live process. A zombie has ended."""
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "stat="], text=True)
    rows = map(str.split, listing.splitlines())
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


def descendants(pid: int) -> list[int]:
    """Children, then grandchildren, and so on."""
    parents, family = _parents(), [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return family[1:]


def alive(*pids: int) -> list[int]:
    return sorted(_parents().keys() & pids)
