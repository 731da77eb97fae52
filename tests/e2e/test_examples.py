import pytest
from support.program import ROOT, inferometer
from support.runs import Run


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.yaml")), ids=lambda path: path.stem)
def test_the_example_runs_from_the_repositorys_root(example, tmp_path):
    inferometer("validate", "-c", example, cwd=ROOT)
    inferometer("-c", example, "--out", tmp_path, cwd=ROOT)
    summary = Run(tmp_path).summary
    assert summary["successes"]["count"] == summary["load_summary"]["count"] > 0
