"""Fails if a folder under src/ includes a header of its own layer or a later one."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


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
    print("\n".join(faults) or "layers: every include points to an earlier layer")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
