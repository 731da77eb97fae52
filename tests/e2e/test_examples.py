import pytest
from support.program import ROOT, inferometer
from support.runs import Run

# These APIs have no way to ask for a reply's full length.
ENDS_EARLY = {"api_anthropic_messages", "api_responses"}
# Neither a busy machine nor a short run brings these about.
MISMATCHES = {"token_count_mismatch", "short_outputs", "long_outputs", "not_streamed"}


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.yaml")), ids=lambda path: path.stem)
def test_the_example_runs_from_the_repositorys_root(example, tmp_path):
    inferometer("validate", "-c", example, cwd=ROOT)
    inferometer("-c", example, "--out", tmp_path, cwd=ROOT)
    summary = Run(tmp_path).summary
    assert summary["successes"]["count"] == summary["load_summary"]["count"] > 0
    warned_of = {reason["code"] for reason in summary["validity"]["reasons"]} & MISMATCHES
    assert warned_of <= ({"short_outputs"} if example.stem in ENDS_EARLY else set())
