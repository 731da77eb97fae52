"""Fails if a C++ file uses a name that none of its includes, or their own, declares.

The build compiles a directory as one unit, where a neighbour's includes hide a missing one, and where a
neighbour's private function can take a call as an overload. Compiling each file alone would take longer than
the build, so this goes by the text.
"""

import re
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = [ROOT / "src", ROOT / "include"]
INCLUDE = re.compile(r'^#include ["<]([^">]+)[">]', re.MULTILINE)
NOT_CODE = re.compile(
    r'^#include.*?$|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\\n])*"|(?<!\w)\'(?:\\.|[^\'\\\n])+\'|//[^\n]*|/\*.*?\*/',
    re.MULTILINE | re.DOTALL,
)
# The name in a declaration that starts a line.
DECLARED = re.compile(
    r"^(?!namespace|template|extern|static_assert|using (?:namespace|enum))"
    r"[a-zA-Z\[][^(={\n]*?[ &*](\w+)(?: final)?(?:\(| =| ?\{| :[^:])",
    re.MULTILINE,
)
# A type, or a call.
USED = re.compile(r"(?<![\w.])(?<!->)([A-Z]\w+|\w+(?=[(<]))")
# A name that follows a type is declared right there.
LOCAL = re.compile(r"(?<!return)(?<!throw)(?<!const)(?<!else)(?<=[\w>&*\].]) (\w+)(?= ?[({=;,):>]| final)")
FOUND_BY_ARGUMENT = ("names_of", "describe")
# The names that are easily had by accident, since some standard headers include each other.
STANDARD = {
    "algorithm": r"ranges::(?!begin|end|size|\w*range\b|\w+_t\b)\w+"
    r"|clamp|sort|stable_sort|(?:any|all|none)_of",
    "array": "array|to_array",
    "atomic": "atomic",
    "bit": "bit_cast|popcount|countr_zero|countl_zero|bit_width|has_single_bit|endian",
    "charconv": "from_chars|to_chars",
    "chrono": "chrono",
    "cmath": "ceil|floor|sqrt|isfinite|isnan|llround|pow|exp|log",
    "condition_variable": "condition_variable(?:_any)?",
    "cstring": "memcpy|memcmp|memchr",
    "deque": "deque",
    "filesystem": "filesystem",
    "functional": "function|invoke",
    "future": "future|promise|async",
    "limits": "numeric_limits",
    "list": "list",
    "map": "map|multimap",
    "memory": "(?:unique|shared)_ptr|make_(?:unique|shared)",
    "mutex": "mutex|(?:scoped|unique)_lock",
    "numeric": "accumulate|iota",
    "optional": "optional|nullopt",
    "queue": "priority_queue",
    "set": "set|multiset",
    "span": "span",
    "stop_token": "stop_(?:token|source)",
    "string": "string|to_string",
    "thread": "j?thread|this_thread",
    "unordered_map": "unordered_map",
    "unordered_set": "unordered_set",
    "utility": r"exchange|cmp_\w+|in_range",
    "variant": "variant|visit|get_if",
    "vector": "vector",
}


@cache
def code_of(path: Path) -> str:
    return NOT_CODE.sub("", path.read_text())


@cache
def words_of(path: Path) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", code_of(path)))


@cache
def includes_of(path: Path) -> frozenset[Path | str]:
    """Our headers as paths, with all that they include, and the others by name."""
    found: set[Path | str] = set()
    for name in INCLUDE.findall(path.read_text()):
        own = [folder / name for folder in (*FOLDERS, path.parent) if (folder / name).is_file()]
        found |= {own[0], *includes_of(own[0])} if own else {name}
    return frozenset(found)


def missing_standard(path: Path) -> list[str]:
    return [
        f"include <{header}> for {use[0]}"
        for header, names in STANDARD.items()
        if header not in includes_of(path) and (use := re.search(rf"std::(?:{names})\b", code_of(path)))
    ]


def missing_own(path: Path, homes: dict[str, Path]) -> list[str]:
    code = code_of(path)
    seen = set().union(*(words_of(header) for header in includes_of(path) if isinstance(header, Path)))
    used = set(USED.findall(re.sub(r"\b(?:std|ranges|arrow|[A-Z]\w+)(?:::\w+)+", "", code)))
    local = {*LOCAL.findall(code), *re.findall(r"\(\*(\w+)\)", code), *FOUND_BY_ARGUMENT}
    return [
        f'include "{homes[name].relative_to(ROOT).as_posix().partition("/")[2]}" for {name}'
        for name in sorted((used & homes.keys()) - seen - local)
    ]


def clashes(path: Path, neighbours: list[Path]) -> list[str]:
    hidden = "".join(re.findall(r"(?ms)^namespace \{$.*?^\}  // namespace$", path.read_text()))
    private = set(DECLARED.findall(re.sub(r"(?m)^using .*", "", NOT_CODE.sub("", hidden))))
    return [
        f"rename {name}, which {other.name} has too"
        for other in neighbours
        if other != path
        for name in sorted(private & set(DECLARED.findall(code_of(other))))
    ]


def main() -> int:
    directories = defaultdict(list)
    for path in sorted(path for folder in FOLDERS for path in folder.rglob("*.[ch]pp")):
        directories[path.parent].append(path)
    faults = []
    for paths in directories.values():
        headers = sorted({each for path in paths for each in includes_of(path) if isinstance(each, Path)})
        homes = {name: header for header in headers for name in DECLARED.findall(code_of(header))}
        for path in paths:
            found = missing_standard(path) + missing_own(path, homes) + clashes(path, paths)
            faults += [f"{path.relative_to(ROOT)}: {fault}" for fault in found]
    print("\n".join(faults) or "includes: every file has those that it needs")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
