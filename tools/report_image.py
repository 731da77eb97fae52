"""Remakes docs/images/report.png, in about three minutes: python -m tools.report_image"""

import io
import json
import subprocess
import tempfile
from pathlib import Path

from PIL import Image

from tests.support.browser import browser

ROOT = Path(__file__).resolve().parent.parent
RATES = (6, 10, 14, 18, 22, 26)


def benchmark(folder: Path) -> None:
    stages = json.dumps([{"rate": rate, "duration": 25} for rate in RATES])
    config = ROOT / "examples/load_curve.yaml"
    flags = ["-c", str(config), "--load.stages", stages, "--load.base_seed", "1", "--out", str(folder)]
    subprocess.run([ROOT / "build/inferometer", *flags], check=True, stdout=subprocess.DEVNULL)


def photograph(page: Path, target: Path) -> None:
    with browser() as chromium:
        chromium.open(page)
        end_of_table = chromium.evaluate("document.querySelector('.scrolls').getBoundingClientRect().bottom")
        shot = Image.open(io.BytesIO(chromium.screenshot(end_of_table + 20)))
    shot.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(target, optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        benchmark(Path(scratch))
        photograph(Path(scratch, "report.html"), ROOT / "docs/images/report.png")
