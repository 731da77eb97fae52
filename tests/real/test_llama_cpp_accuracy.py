"""A real model's answers, and what becomes of its score when its sampling is broken."""

from support.accuracy import replies, scores, write_rows
from support.llama_cpp import llama_server
from support.runs import run

CAPITALS = {"France": "Paris", "Italy": "Rome", "Japan": "Tokyo", "Germany": "Berlin"}


def test_a_sound_model_outscores_a_broken_one():
    rows = (
        {"prompt": f"What is the capital of {land}?", "ground_truth": f"The capital of {land} is {city}."}
        for land, city in CAPITALS.items()
    )
    common = {"path": write_rows("capitals.jsonl", rows), "scorer": "rouge", "max_tokens": 12}
    noise = {"temperature": 100, "top_k": 0, "top_p": 1, "min_p": 0}
    datasets = [
        {**common, "name": "sound", "extra_body": {"temperature": 0}},
        {**common, "name": "broken", "extra_body": noise},
    ]
    settings = {"accuracy.datasets": datasets, "accuracy.concurrency": 1, "api.streaming": True}
    with llama_server() as url:
        result = run(
            "--url",
            url,
            "--server.type",
            "llamacpp",
            "--api.type",
            "chat",
            "--no-strict",
            settings=settings,
            timeout=600,
        )
    sound, broken = scores(result.folder).values()
    print(result.stdout, *replies(result.folder), sep="\n")
    assert sound["complete"]
    # The server fails a reply that is not UTF-8, as noise can be.
    assert broken["counts"]["replies"] > 0
    assert sound["score"] > 60
    assert broken["score"] < 20
    assert sound["counts"]["truncated"] < len(CAPITALS)
