"""Fails if a folder under src/ includes a header of its own layer or a later one, or breaks a rule."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The files, what they may not hold, and why.
RULES = [
    ("cli/**/*pp", r'#include "(engine|workload|sessions)/', "a command reaches the engine only through run"),
    (
        "run/*pp",
        r"\b(print|isatty|signal|sigaction|_?exit)\(",
        "run neither prints, catches signals nor exits",
    ),
    (
        "engine/control/*pp",
        r'#include "net/|[^_.>]\bnow\(\)(?! const)|this_thread',
        "control has no clock or socket",
    ),
    ("cli/**/*pp", r'#include "compat/\w+/', "only compat/tools.cpp names a replaced tool"),
]


def main() -> int:
    layers = re.findall(r"^add_layer\((.*)\)", (ROOT / "CMakeLists.txt").read_text(), re.MULTILINE)
    depth = {folder: number for number, layer in enumerate(layers) for folder in layer.split()}
    faults = [
        f"{path.relative_to(ROOT)}: {folder} may not include {used}"
        for folder in depth
        for path in sorted((ROOT / "src" / folder).rglob("*.[ch]pp"))
        for name in re.findall(r'^#include ["<](?:inferometer/)?(.*)\.hpp', path.read_text(), re.MULTILINE)
        for used in depth
        if f"{name}/".startswith(f"{used}/") and used != folder and depth[used] >= depth[folder]
    ]
    faults += [
        f"{path.relative_to(ROOT)}: {rule}"
        for files, pattern, rule in RULES
        for path in sorted((ROOT / "src").glob(files))
        if re.search(pattern, path.read_text())
    ]
    print("\n".join(faults) or "layers: every include points to an earlier layer")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
