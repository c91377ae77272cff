"""Print constraints.txt: the installed version of everything that lowfold and its tests need."""

from importlib.metadata import distribution

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

seen: set[tuple[str, str]] = set()
pending = [("lowfold", "dev"), ("lowfold", "browser")]
while pending:
    name, extra = item = pending.pop()
    if item not in seen:
        seen.add(item)
        for need in map(Requirement, distribution(name).requires or []):
            if need.marker is None or need.marker.evaluate({"extra": extra}):
                pending += [(canonicalize_name(need.name), wanted) for wanted in ["", *need.extras]]

for name in sorted({name for name, _ in seen} - {"lowfold"}):
    print(f"{name}=={distribution(name).version}")
