"""Reads what `inferometer explain` finds."""

import json

from support.program import inferometer


def explained(result, *flags):
    return json.loads(inferometer("explain", result.folder, "--json", *flags).stdout)


def causes(result, metric="ttft"):
    """Of the first stage, the main one first."""
    tails = explained(result)["stages"][0]["tails"]
    return next(tail["causes"] for tail in tails if tail["metric"] == metric)


def main_cause(result, metric="ttft"):
    """Its name, and then those of any replicas or adapters."""
    found = causes(result, metric)
    assert found, inferometer("explain", result.folder).stdout
    return [found[0]["cause"], *found[0]["names"]]
