"""Runs clang-tidy on the C++ files named on standard input, skipping those that passed unchanged.

Most of its time goes to headers, so files are first checked joined together. If that finds anything, each
half is checked, and only what a file gives by itself is reported.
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
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ["INFEROMETER_DEV_CACHE"]) / "tidy-passed"
INCLUDE = re.compile(r'^#include ["<]([^">]+)[">]', re.MULTILINE)
INCLUDE_FOLDERS = [ROOT / "src", ROOT / "include", ROOT / "tests"]
# The name in a definition that starts a line. A wrong guess only costs time.
DEFINED = re.compile(
    r"^(?!namespace)[a-zA-Z\[][^(={\n]*?[ &*](\w+)(?: final)?(?:\(| =| ?\{| :)", re.MULTILINE
)
USING = re.compile(r"^ *using [\w:]*::(\w+);", re.MULTILINE)
# Clang cannot read GCC's precompiled headers, and they would hide a missing include.
PRECOMPILED = re.compile(r' (?:-fpch-preprocess|-Winvalid-pch|-include (?:"[^"]*|\S*)cmake_pch\.hxx"?)')
MOST_JOINED = 16
TIDY = "clang-tidy-22"
TIDY_FLAGS = ["--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
# GCC's flags are in the compile commands, and Clang does not know them all.
TIDY_FLAGS += ["--extra-arg=-Wno-unknown-warning-option"]
# The build reports these two. Clang finds one in GCC 12's std::stable_sort, and the other in joined files.
TIDY_FLAGS += ["--extra-arg=-Wno-deprecated-declarations", "--extra-arg=-Wno-shadow"]
# Fuzz targets are not part of the release build, so they have no compile command.
FUZZ_FLAGS = ("-std=c++20", *(f"-I{folder}" for folder in INCLUDE_FOLDERS))


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]
    marker: Path  # Exists once this text has passed.


@cache
def text_of(path: Path) -> str:
    return path.read_text()


def with_own_headers(source: Path) -> list[Path]:
    found = [source]
    for path in found:
        for name in INCLUDE.findall(text_of(path)):
            candidates = (folder / name for folder in INCLUDE_FOLDERS)
            found += [header for header in candidates if header.is_file() and header not in found]
    return found


def flags_of(command: str) -> list[str]:
    """A command is the compiler, its flags, and `-o OBJECT -c SOURCE`."""
    return shlex.split(PRECOMPILED.sub("", command))[1:-4]


def read_sources(paths: list[Path]) -> list[Source]:
    database = json.loads((ROOT / "build/compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): flags_of(entry["command"]) for entry in database}
    version = subprocess.check_output([TIDY, "--version"]).partition(b"Host CPU")[0]
    sources = []
    for path in paths:
        flags = tuple(commands.get(path, FUZZ_FLAGS))
        digest = hashlib.sha256(version + " ".join(flags).replace(str(ROOT), "").encode())
        for read in [Path(__file__), ROOT / ".clang-tidy", *with_own_headers(path)]:
            digest.update(text_of(read).encode())
        sources.append(Source(path, flags, PASSED / digest.hexdigest()))
    return sources


def must_stand_alone(text: str) -> bool:
    """Joining would hide a repeated include, and a using-declaration that only another file uses."""
    includes = INCLUDE.findall(text)
    code = re.sub(r'"(?:\\.|[^"\\\n])*"|//.*', "", USING.sub("", text))
    unused = (not re.search(rf"(?<![\w:.]){name}\b", code) for name in USING.findall(text))
    return len(set(includes)) < len(includes) or any(unused)


def joinable(sources: list[Source]) -> list[list[Source]]:
    """Groups of files that have the same flags and define no name twice."""
    groups: list[tuple[list[Source], set[str]]] = []
    alone = [source for source in sources if must_stand_alone(text_of(source.path))]
    for source in (source for source in sources if source not in alone):
        names = set(DEFINED.findall(text_of(source.path)))
        for group, taken in groups:
            if len(group) < MOST_JOINED and group[0].flags == source.flags and not names & taken:
                group.append(source)
                taken |= names
                break
        else:
            groups.append(([source], names))
    return [group for group, _ in groups] + [[source] for source in alone]


def joined(group: list[Source]) -> str:
    lines, included = [], set()
    for line in "\n".join(text_of(source.path) for source in group).splitlines():
        if include := INCLUDE.match(line):
            if include[1] in included:
                continue
            included.add(include[1])
        lines.append(line)
    return "\n".join(lines) + "\n"


def failures(group: list[Source]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        path = group[0].path
        if len(group) > 1:
            path = Path(folder) / "joined.cpp"
            path.write_text(joined(group))
        command = [TIDY, *TIDY_FLAGS, str(path), "--", *group[0].flags]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        for source in group:
            source.marker.touch()
        return 0
    if len(group) > 1:
        return failures(group[: len(group) // 2]) + failures(group[len(group) // 2 :])
    print(result.stdout or result.stderr, flush=True)
    return 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    jobs = parser.parse_args().jobs
    PASSED.mkdir(parents=True, exist_ok=True)
    sources = read_sources(
        [Path(name).resolve() for name in sys.stdin.read().split() if name.endswith(".cpp")]
    )
    with ThreadPoolExecutor(jobs) as pool:
        failed = sum(pool.map(failures, joinable([each for each in sources if not each.marker.exists()])))
    print(f"clang-tidy: {len(sources) - failed} of {len(sources)} files are clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
