"""Prints the licences of the crates that are linked into a package, which its binaries must carry.

python scripts/notices.py mapfuse-python > python/NOTICES.txt
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
LICENCE_FILES = ("licen", "copying", "copyright", "notice", "unlicense")


def cargo(*arguments: str) -> str:
    return subprocess.run(
        ["cargo", *arguments, "--locked"], cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def linked_crates(package: str) -> list[dict[str, Any]]:
    """Those of every system, but not the macros and the build scripts, which leave no code of their own."""
    tree = cargo("tree", f"--package={package}", "--edges=normal,no-proc-macro", "--target=all", "--prefix=none")
    linked = {(name, version.removeprefix("v")) for name, version, *_ in map(str.split, tree.splitlines())}
    packages = json.loads(cargo("metadata", "--format-version=1"))["packages"]
    return [crate for crate in packages if crate["source"] and (crate["name"], crate["version"]) in linked]


def main() -> None:
    holders: dict[str, list[str]] = defaultdict(list)
    print("mapfuse is linked with Rust's standard library (MIT OR Apache-2.0), and with these crates.\n")
    for crate in linked_crates(sys.argv[1]):
        folder = Path(crate["manifest_path"]).parent
        files = [
            path for path in sorted(folder.iterdir()) if path.is_file() and path.name.lower().startswith(LICENCE_FILES)
        ]
        print(f"{crate['name']} {crate['version']}: {crate['license']}")
        if not files:
            # Its licence's text is among the others'. Its notice is then in its source, or else its authors are.
            notices = re.findall(r"Copyright .*", (folder / "src/lib.rs").read_text(encoding="utf-8"))
            print("    " + "; ".join(notices or crate["authors"] or [crate["repository"] or crate["name"]]))
        for path in files:
            holders[path.read_text(encoding="utf-8").strip()].append(crate["name"])
    for text, names in holders.items():
        print(f"\n{'=' * 80}\n{', '.join(dict.fromkeys(names))}\n\n{text}")


if __name__ == "__main__":
    main()
