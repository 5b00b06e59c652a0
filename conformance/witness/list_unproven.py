#!/usr/bin/env python3
"""Writes the page of forms that Cruller's reports hold and no witness's does.

usage: list_unproven.py MANUAL_PAGES REPORT_FOLDER PAGE

A report's name starts with its driver's.
"""

import re
import sys
from pathlib import Path

KINDS = {
    "command": "Commands",
    "field": "Fields of commands and state",
    "message": "Messages",
    "header": "Message headers",
    "instruction": "Operations and types",
    "mask": "Channels, masks and options",
    "region": "Regions",
    "sequence": "Neighbouring instructions",
}

INTRODUCTION = """\
# What remains unproven on {title}

Cruller uses these forms, and no witness does. [README.md](README.md) explains the list.
"""

Citations = list[tuple[re.Pattern[str], str]]


def read_forms(reports: list[Path]) -> set[str]:
    names = {line.split()[0] for report in reports for line in report.read_text().splitlines()}
    # A report writes spaces as underscores. Only commands and fields have underscores of their own.
    return {
        name if name.startswith(("command:", "field:")) else name.replace("_", " ")
        for name in names
        if ":" in name
    }


def read_citations(path: Path) -> Citations:
    rows = [line.split("\t") for line in path.read_text().splitlines() if line and line[0] != "#"]
    return [(re.compile(pattern), page) for pattern, page in rows]


def pages_of(form: str, citations: Citations) -> str:
    return "; ".join(dict.fromkeys(page for pattern, page in citations if pattern.match(form)))


def of_kind(kind: str, forms: set[str]) -> list[str]:
    return sorted(form for form in forms if form.startswith(kind + ":"))


def write_page(title: str, used: set[str], unproven: set[str], citations: Citations) -> str:
    lines = [INTRODUCTION.format(title=title)]
    lines += ["| Kind | Unproven | Used by Cruller |", "|---|---|---|"]
    for kind, heading in KINDS.items():
        counts = [len(of_kind(kind, forms)) for forms in (unproven, used)]
        lines.append(f"| {heading} | {counts[0]} | {counts[1]} |")
    lines.append(f"| All | {len(unproven)} | {len(used)} |")
    for kind, heading in KINDS.items():
        if of_kind(kind, unproven):
            lines += ["", f"## {heading}", "", "| Form | Manual |", "|---|---|"]
        for form in of_kind(kind, unproven):
            text = form.removeprefix(kind + ":").replace("|", "\\|")
            lines.append(f"| `{text}` | {pages_of(form, citations) or 'None'} |")
    return "\n".join(lines) + "\n"


def main(manual_pages: Path, folder: Path, page: Path) -> None:
    ours = list(folder.glob("cruller-*"))
    used = read_forms(ours)
    unproven = used - read_forms([report for report in folder.iterdir() if report not in ours])
    citations = read_citations(manual_pages)
    page.write_text(write_page(page.stem.title(), used, unproven, citations))
    uncited = sum(not pages_of(form, citations) for form in unproven)
    print(f"{page.name} lists {len(unproven)} of {len(used)} forms, and {uncited} cite no page.")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
