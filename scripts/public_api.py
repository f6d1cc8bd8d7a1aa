"""Prints the crate's public API from the pages of `cargo doc --no-deps --all-features`.

CI compares it with tests/public-api.txt. A line may be added there, but none that was released may change or go.
"""

import html
import re
from pathlib import Path

PAGES = Path(__file__).parent.parent / "target/doc/mapfuse"
DECLARATION = re.compile(r'<pre class="rust item-decl">(.*?)</pre>|<h[34] class="code-header">(.*?)</h[34]>', re.S)
# Which of these hold is part of the API. The other automatic traits come and go with the toolchain.
AUTOMATIC = re.compile(r"impl.* !?(Send|Sync) for")


def declarations(markup: str) -> list[str]:
    markup = re.sub(r"<summary class=.hideme.>.*?</summary>", "", markup)
    texts = (re.sub(r"<[^>]*>", "", item or header) for item, header in DECLARATION.findall(markup))
    return [" ".join(html.unescape(text).replace("ⓘ", "").split()) for text in texts]


def main() -> None:
    for page in sorted(PAGES.glob("*.*.html")):
        own, _, automatic = (
            page.read_text().partition('id="blanket-implementations"')[0].partition('id="synthetic-implementations"')
        )
        lines = [line for line in declarations(own) if line.startswith(("pub ", "#[", "impl"))]
        lines += filter(AUTOMATIC.match, declarations(automatic))
        print(page.stem.replace(".", " "), *lines, sep="\n    ")


if __name__ == "__main__":
    main()
