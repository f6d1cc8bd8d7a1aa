"""Checks the shape of src/: imports point one way, and `unsafe` and locks stay where they are expected.

An import is followed through `mod.rs` to the file that defines the name.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).parent.parent / "src"
# A room may import only from those before it. docs/architecture.md lists them in this order.
ROOMS = """error warning limits needed shape options process expr graph eval typing halo simplify fusion plan codelet
    array tables lower codegen runtime call kernel check explain partition recording arrow binding internal""".split()
# The same holds for the layers within `typing`.
LAYERS = """reals complex time values functions watches steps series missing filters containers dialects binding
    constants terms""".split()
# Any other lock could be copied by a `fork` while it is held.
MAY_LOCK = ["process/once.rs", "runtime/threads/pool.rs", "codegen/memory.rs", "codegen/apple.rs"]

Module = tuple[str, ...]


def module_of(path: Path) -> Module:
    return tuple(part for part in path.relative_to(SOURCE).with_suffix("").parts if part not in ("mod", "lib"))


def read(path: Path) -> str:
    """The code, without comments and unit tests."""
    return re.sub(r"//.*", "", path.read_text().partition("#[cfg(test)]\nmod tests {")[0])


FILES = {module_of(path): path for path in sorted(SOURCE.rglob("*.rs")) if "bin" not in module_of(path)}


def imports(module: Module) -> Iterator[tuple[str, Module]]:
    """Each name that a file takes from this crate, with its whole path."""
    for statement in re.findall(r"^(?:pub\S* )?use ([^;]*);", read(FILES[module]), re.M):
        prefix, _, names = statement.rstrip("}").partition("{")
        for name in filter(None, map(str.strip, names.split(","))) if names else [""]:
            spelled, _, alias = (prefix + name).partition(" as ")
            first, *rest = spelled.removesuffix("::self").split("::")
            start = {"crate": (), "super": module[:-1]}.get(first, (*module, first))
            if start in FILES:
                yield alias or (first, *rest)[-1], (*start, *rest)


def definer(path: Module) -> Module:
    """The module that defines what a path names."""
    if path in FILES:
        return path
    exported = dict(imports(path[:-1])).get(path[-1]) if path[:-1] in FILES else None
    return definer(exported or path[:-1])


def faults() -> Iterator[str]:
    needs = {module: {definer(path) for _, path in imports(module)} - {module} for module in FILES}
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as cycle:
        yield "these import each other: " + ", ".join("/".join(module) for module in cycle.args[1])
    for module, path in FILES.items():
        name, code = path.relative_to(SOURCE).as_posix(), read(path)
        for other in needs[module]:
            if module and ROOMS.index(other[0]) > ROOMS.index(module[0]):
                yield f"{name} imports from {other[0]}, which comes later"
            if (
                module[:1] == other[:1] == ("typing",)
                and module[1:]
                and LAYERS.index(other[1]) > LAYERS.index(module[1])
            ):
                yield f"{name} imports from the layer {other[1]}, which comes later"
        if module[:1] == ("typing",) and module[1:2] != ("reals",) and "impl Typer" in code:
            yield f"{name} adds methods to the typer, which no import would show"
        if "unsafe_code" in code and re.search(r"^(pub\S* )?mod \w+;", code, re.M):
            yield f"{name} allows `unsafe` in other files"
        if re.search(r"\b(Mutex|RwLock|OnceLock|LazyLock)\b", code) and name not in MAY_LOCK:
            yield f"{name} has a lock of its own; use `process::Once` or `process::Cache`"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
