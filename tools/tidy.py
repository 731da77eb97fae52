"""Runs clang-tidy on the C++ files named on standard input, skipping those that passed unchanged."""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ["INFEROMETER_DEV_CACHE"]) / "tidy-passed"
INCLUDE = re.compile(r'^#include ["<]([^">]+)[">]', re.MULTILINE)
INCLUDE_FOLDERS = [ROOT / "src", ROOT / "include", ROOT / "tests"]
TIDY = "clang-tidy-22"
# GCC's flags are in the compile commands, and Clang does not know them all.
TIDY_FLAGS = ["--quiet", "--extra-arg=-Wno-unknown-warning-option"]
# Clang reports what GCC 12's own std::stable_sort uses. The build reports our uses.
TIDY_FLAGS += ["--extra-arg=-Wno-deprecated-declarations"]


def with_own_headers(source: Path) -> list[Path]:
    found = [source]
    for path in found:
        for name in INCLUDE.findall(path.read_text()):
            candidates = (folder / name for folder in INCLUDE_FOLDERS)
            found += [header for header in candidates if header.is_file() and header not in found]
    return found


def check(source: Path, command: str | None, version: bytes) -> bool:
    digest = hashlib.sha256(version + (command or "").replace(str(ROOT), "").encode())
    for path in [ROOT / ".clang-tidy", *with_own_headers(source)]:
        digest.update(path.read_bytes())
    marker = PASSED / digest.hexdigest()
    if marker.exists():
        return True
    # Fuzz targets are not part of the release build, so they have no compile command.
    flags = ["-p", "build"] if command else ["--", "-std=c++20", *(f"-I{f}" for f in INCLUDE_FOLDERS)]
    result = subprocess.run(
        [TIDY, *TIDY_FLAGS, str(source), *flags], capture_output=True, text=True, check=False
    )
    if result.returncode == 0:
        marker.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    jobs = parser.parse_args().jobs
    PASSED.mkdir(parents=True, exist_ok=True)
    database = json.loads((ROOT / "build/compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in database}
    version = subprocess.check_output([TIDY, "--version"]).partition(b"Host CPU")[0]
    sources = [Path(name).resolve() for name in sys.stdin.read().split() if name.endswith(".cpp")]
    with ThreadPoolExecutor(jobs) as pool:
        passed = list(pool.map(lambda source: check(source, commands.get(source), version), sources))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} files are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
