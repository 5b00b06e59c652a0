"""Counts the test cases of a Bazel run. A skipped case that is not on a list counts as failed.

Usage: count_cases.py BUILD_EVENTS EXPECTED_SKIPS. It prints the counts passed, failed and skipped.
"""

import json
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Iterator
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def cases(events: Path) -> Iterator[tuple[str, ElementTree.Element]]:
    """Yields each case with its name, as in `//package:target Suite.Case`."""
    for line in events.read_text().splitlines():
        event = json.loads(line)
        for output in event.get("testResult", {}).get("testActionOutput", []):
            if output["name"] != "test.xml":
                continue
            target = event["id"]["testResult"]["label"]
            for suite in ElementTree.parse(unquote(urlparse(output["uri"]).path)).iter("testsuite"):
                for case in suite.iter("testcase"):
                    yield f"{target} {suite.get('name')}.{case.get('name')}", case


def main() -> None:
    events, expected_skips = map(Path, sys.argv[1:])
    patterns = [line for line in expected_skips.read_text().splitlines() if line.startswith("//")]
    passed = failed = skipped = 0
    for name, case in cases(events):
        if case.find("failure") is not None or case.find("error") is not None:
            failed += 1
        elif case.find("skipped") is None:
            passed += 1
        elif any(fnmatchcase(name, pattern) for pattern in patterns):
            skipped += 1
        else:
            print(f"Skipped, and not in {expected_skips}: {name}", file=sys.stderr)
            failed += 1
    print(passed, failed, skipped)


if __name__ == "__main__":
    main()
