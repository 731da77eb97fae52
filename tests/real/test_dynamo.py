"""Our figures against Dynamo's own metrics. Its front end is real, and its engine is its own mock."""

import pytest
from support.dynamo import CONTEXT, dynamo_server
from support.truth import latency, measure, server_figures, verdict

SCRAPING = {"metrics": {"type": "scrape", "scrape": {"interval": 0.05}}}


@pytest.fixture(scope="module")
def url():
    with dynamo_server("--speedup-ratio", 0.25) as address:
        yield address


@pytest.mark.parametrize("api", ["completion", "chat"])
def test_counts_equal_and_times_agree_with_the_servers(url, api):
    result = measure(url, api, prompt=200, output=24, rate=8, seconds=3, settings=SCRAPING)
    ours, theirs = result.summary["successes"], server_figures(result)
    assert "Dynamo" in result.stdout
    assert ours["count"] == theirs["count"] == 24
    assert ours["prompt_tokens"]["mean"] == pytest.approx(theirs["prompt_len"]["mean"])
    assert ours["output_tokens"]["mean"] == theirs["output_len"]["mean"] == 24
    for name in "time_to_first_token", "request_latency":
        assert latency(result, name, "mean") == pytest.approx(theirs[name]["mean"], abs=0.015)
    assert latency(result, "time_per_output_token", "mean") == pytest.approx(
        theirs["inter_token_latency"]["mean"], rel=0.05
    )
    in_flight = theirs["num_requests_running"]["mean"] + theirs["queue_len"]["mean"]
    assert in_flight == pytest.approx(result.summary["load_summary"]["mean_in_flight"], rel=0.15)
    assert verdict(result.summary) == ("valid", set())


def test_a_rendered_template_is_sent_without_a_field_that_it_refuses(url):
    result = measure(url, "completion", requests=2, settings={"data.use_chat_template": True})
    assert result.summary["successes"]["prompt_tokens"]["total"] == 2 * 64


def test_a_rerun_finds_nothing_cached_unless_asked_to(url, tmp_path):
    (tmp_path / "prompt.txt").write_text("Tell me a long story about a lighthouse. " * 30 + "\n")

    def cached(mode):
        settings = {"dataset": tmp_path / "prompt.txt", "cache": mode}
        result = measure(url, prompt=None, output=2, requests=1, settings=settings, code=None)
        return result.summary["successes"]["prompt_tokens"]["cached"]

    assert [cached(mode) > 0 for mode in ("fresh", "fresh", "keep", "keep")] == [False, False, False, True]


def test_its_context_is_discovered(url):
    assert f"context of {CONTEXT:,} tokens" in measure(url, prompt=CONTEXT + 1, code=1).stderr
