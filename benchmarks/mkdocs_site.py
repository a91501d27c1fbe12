"""A real MkDocs site, translated and built: python -m benchmarks.mkdocs_site MODEL DOCS WORK

DOCS is the `docs` folder of a site, such as that of Python-Markdown's source distribution. Both
versions are built with MkDocs' own theme, and all checks read the built HTML.
"""

import collections
import os
import resource
import subprocess
import sys
import urllib.parse
from pathlib import Path
from typing import Any

import lxml.html
import yaml

_EXTENSIONS = (
    "abbr admonition attr_list def_list footnotes md_in_html toc pymdownx.blocks.html "
    "pymdownx.keys pymdownx.superfences"
)
_BLOCKS = "h1 h2 h3 h4 h5 h6 p ul ol li dl dt dd table tr td th blockquote pre div details"
_Pages = dict[str, Any]


def built(docs: Path, site: Path) -> _Pages:
    """Builds a site, and returns the main element of each page by its path."""
    settings = {"site_name": "Site", "docs_dir": str(docs), "site_dir": str(site)}
    more = {"markdown_extensions": _EXTENSIONS.split(), "use_directory_urls": False, "plugins": []}
    config = site.with_suffix(".yml")
    config.write_text(yaml.safe_dump(settings | more), "utf-8")
    subprocess.run(["mkdocs", "build", "--quiet", f"--config-file={config}"], check=True)
    trees = {str(x.relative_to(site)): lxml.html.parse(x) for x in sorted(site.rglob("*.html"))}
    return {name: main for name, tree in trees.items() for main in tree.xpath("//*[@role='main']")}


def links(pages: _Pages, site: Path) -> tuple[list[tuple[str, str]], set[tuple[str, str]]]:
    """Returns each link with its page, and those whose file or anchor is missing from the site."""
    found = [(name, x) for name, page in pages.items() for x in page.xpath(".//@href | .//@src")]
    ids = {name: set(page.xpath(".//@id | .//a/@name")) for name, page in pages.items()}
    broken = set()
    for name, link in found:
        url = urllib.parse.urlsplit(urllib.parse.unquote(link))
        path = os.path.normpath(Path(name).parent / url.path) if url.path else name
        is_missing = not (site / path).exists() or url.fragment not in {"", *ids.get(path, ())}
        if is_missing and not (url.scheme or url.netloc):
            broken.add((name, link))
    return found, broken


def outline(page: Any) -> list[tuple[str, str | None]]:
    return [(each.tag, each.get("class")) for each in page.iter(*_BLOCKS.split())]


def texts(pages: _Pages, path: str) -> list[str]:
    return [" ".join(x.text_content().split()) for page in pages.values() for x in page.xpath(path)]


def report(docs: Path, translated: Path, work: Path) -> None:
    before, after = built(docs, work / "before"), built(translated, work / "after")
    (old, old_broken), (new, new_broken) = (
        links(before, work / "before"),
        links(after, work / "after"),
    )
    lost = collections.Counter(old) - collections.Counter(new)
    print(f"{len(old):,} links, {len(old_broken)} broken before")
    print(f"{len(new_broken - old_broken)} newly broken: {sorted(new_broken - old_broken)}")
    print(f"{lost.total()} lost: {sorted(lost)}")
    changed = [name for name in before if outline(before[name]) != outline(after[name])]
    print(f"{len(before) - len(changed)} of {len(before)} pages have the same blocks: {changed}")
    kinds = {
        "pieces of code": ".//code",
        "admonitions": ".//*[contains(@class, 'admonition ')]",
        "definitions": ".//dd",
        "paragraphs": ".//p",
    }
    for kind, path in kinds.items():
        one, other = (collections.Counter(texts(pages, path)) for pages in (before, after))
        print(f"{(one & other).total():,} of {one.total():,} {kind} are unchanged")


if __name__ == "__main__":
    model, docs, work = (Path(each).resolve() for each in sys.argv[1:])
    work.mkdir(parents=True, exist_ok=True)
    flags = (f"--model={model}", f"--document={docs}", f"--output={work / 'de'}")
    command = [sys.executable, "-m", "t2t_keras.bin.translate", *flags, "--target_lang=de"]
    subprocess.run([*command, f"--review={work / 'review.jsonl'}", "--threads=1"], check=True)
    print(f"{resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime:.0f} CPU seconds")
    report(docs, work / "de", work)
