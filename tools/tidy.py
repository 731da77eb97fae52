"""Runs clang-tidy on the C++ files named on standard input, skipping what has passed unchanged.

Most of its time goes to headers, so a directory's files are checked joined, as they are compiled.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ["INFEROMETER_DEV_CACHE"]) / "tidy-passed"
INCLUDE = re.compile(r'^#include ["<]([^">]+)[">]', re.MULTILINE)
# Lines that the files of a directory may each have, but that one file should have only once.
REPEATABLE = re.compile(r"#include |using [\w:]+;")
INCLUDE_FOLDERS = [ROOT / "src", ROOT / "include", ROOT / "tests"]
TIDY = "clang-tidy-22"


@cache
def flags() -> list[str]:
    """One set for all files: every folder and macro of the build."""
    found = {"-std=c++20": None, **{f"-I{folder}": None for folder in INCLUDE_FOLDERS}}
    for entry in json.loads((ROOT / "build/compile_commands.json").read_text()):
        if "site-packages" in entry["file"]:  # nanobind's own sources.
            continue
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        found |= {word: None for word in words if word.startswith(("-D", "-isystem"))}
    # Clang reports what GCC 12's own std::stable_sort uses.
    return [*found, "-Wno-deprecated-declarations"]


def with_own_headers(sources: list[Path]) -> list[Path]:
    found = list(sources)
    for path in found:
        for name in INCLUDE.findall(path.read_text()):
            candidates = (folder / name for folder in (*INCLUDE_FOLDERS, path.parent))
            found += [header for header in candidates if header.is_file() and header not in found]
    return found


def marker_of(group: list[Path]) -> Path:
    """A file that exists once this text has passed."""
    digest = hashlib.sha256(subprocess.check_output([TIDY, "--version"]).partition(b"Host CPU")[0])
    for read in [Path(__file__), ROOT / ".clang-tidy", *with_own_headers(group)]:
        digest.update(read.read_bytes())
    return PASSED / digest.hexdigest()


def joined(group: list[Path]) -> tuple[str, list[str]]:
    """The text, and where each of its lines is from."""
    lines, places, earlier = [], [], set[str]()
    for path in group:
        own = path.read_text().splitlines()
        lines += ["" if line in earlier else line for line in own]
        places += [f"{path}:{number}" for number in range(1, len(own) + 1)]
        earlier |= set(filter(REPEATABLE.match, own))
    return "\n".join(lines) + "\n", places


def is_clean(group: list[Path]) -> bool:
    marker = marker_of(group)
    if marker.exists():
        return True
    text, places = joined(group)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "joined.cpp"
        path.write_text(text)
        command = [TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(path), "--", *flags()]
        result = subprocess.run(
            [*command, f"-I{group[0].parent}"], capture_output=True, text=True, check=False
        )
    if result.returncode == 0:
        marker.touch()
    else:
        found = re.sub(rf"{path}:(\d+)", lambda place: places[int(place[1]) - 1], result.stdout)
        print(found or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    jobs = parser.parse_args().jobs
    PASSED.mkdir(parents=True, exist_ok=True)
    groups = defaultdict(list)
    for path in (Path(name).resolve() for name in sys.stdin.read().split() if name.endswith(".cpp")):
        is_program = path.stem.endswith(("_fuzz", "_driver"))
        groups[path if is_program else path.parent].append(path)
    with ThreadPoolExecutor(jobs) as pool:
        clean = sum(pool.map(is_clean, sorted(groups.values(), key=len, reverse=True)))
    print(f"clang-tidy: {clean} of {len(groups)} units are clean")
    return 0 if clean == len(groups) else 1


if __name__ == "__main__":
    sys.exit(main())
