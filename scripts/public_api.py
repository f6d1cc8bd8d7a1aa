"""Compares the crate's public API with tests/snapshots/public-api.txt, so that a change to it shows in review.

cargo doc --no-deps --all-features
python scripts/public_api.py                    # fails if a member has gone, come or changed
MAPFUSE_BLESS=1 python scripts/public_api.py    # records the API as it is
"""

import html
import os
import re
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = ROOT / "target/doc/mapfuse"
RECORD = ROOT / "tests/snapshots/public-api.txt"
DECLARATION = re.compile(r'<pre class="rust item-decl">(.*?)</pre>|<h[34] class="code-header">(.*?)</h[34]>', re.S)
# Which of these hold is part of the API. The other automatic traits come and go with the toolchain.
AUTOMATIC = re.compile(r"impl.* (Send|Sync|Unpin|UnwindSafe|RefUnwindSafe) for")


def plain(markup: str) -> str:
    return html.unescape(re.sub(r"<[^>]*>", "", markup)).replace("ⓘ", "")


def members(declaration: str, kind: str) -> list[str]:
    """An enum, struct or trait as its head and a line for each member."""
    # Whether private fields have names is no part of the API.
    head, _, body = declaration.replace("(/* private fields */);", "").partition("{")
    members = re.sub(r"/\*.*?\*/|//.*", "", body.rpartition("}")[0])
    if kind == "enum":
        # A variant's fields stay on its line.
        members = re.sub(r"\{[^}]*\}", lambda fields: " ".join(fields[0].split()), members)
    parts = re.split(r"[,;]\s*\n", members + "\n")
    return [head, *filter(None, map(str.strip, parts))]


def declarations(markup: str, kind: str) -> list[str]:
    lines = []
    for item, header in DECLARATION.findall(re.sub(r"<summary class=.hideme.>.*?</summary>", "", markup)):
        if item:
            lines += members(plain(item), kind)
        elif plain(header).startswith(("pub ", "impl", "type ")):
            lines.append(plain(header))
    return [" ".join(line.split()).replace("( ", "(").replace(", )", ")") for line in lines]


def current() -> set[str]:
    lines: set[str] = set()
    for page in PAGES.rglob("*.*.html"):
        kind, name = page.stem.split(".")
        path = "::".join([*page.relative_to(PAGES).parts[:-1], name])
        markup = page.read_text().partition('id="blanket-implementations"')[0]
        own, _, automatic = markup.partition('id="synthetic-implementations"')
        found = declarations(own, kind) + list(filter(AUTOMATIC.match, declarations(automatic, kind)))
        lines.update(f"{path}: {line}" for line in found)
    return lines


def main() -> int:
    now = current()
    if "MAPFUSE_BLESS" in os.environ:
        RECORD.write_text("".join(f"{line}\n" for line in sorted(now)))
    recorded = set(RECORD.read_text().splitlines())
    for line in sorted(recorded - now):
        print(f"gone: {line}")
    for line in sorted(now - recorded):
        print(f"new: {line}")
    return int(now != recorded)


if __name__ == "__main__":
    sys.exit(main())
