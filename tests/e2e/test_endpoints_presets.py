"""The datasets that mlcommons/endpoints knows by name. The rows that are expected are those that it sent."""

import csv
import io
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.accuracy import replies
from support.endpoints import against, benchmark, write_rows
from support.mock_hub import MockHub
from support.mock_server import mock_server
from support.program import inferometer

SCORED = "accuracy_config.eval_method=pass_at_1"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1\0\0\0\1\x08\x02\0\0\0"


@pytest.fixture
def hub(tmp_path):
    with MockHub(tmp_path / "home") as found:
        yield found


def parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), out := io.BytesIO())
    return out.getvalue()


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def cache(name, content):
    path = Path("dataset_cache", name)
    path.parent.mkdir(parents=True)
    path.write_bytes(content)


def send(dataset, hub=None):
    """As an accuracy dataset, which goes in the order of its rows."""
    with mock_server() as server:
        flags = [*against(server, f"acc:{dataset},{SCORED}"), "--mode", "acc"]
        done = benchmark("offline", *flags, env=hub.env() if hub else None)
    return [request.body for request in server.requests], done


def prompts(bodies):
    return [body["messages"][-1]["content"] for body in bodies]


def test_aime_joins_its_two_papers_and_keeps_the_digits_of_each_answer(hub):
    papers = {"aime2025-II.jsonl": [{"question": "two", "answer": "336^\\circ"}]}
    papers["aime2025-I.jsonl"] = [{"question": "one {x}", "answer": "070"}]
    hub.add("datasets/opencompass/AIME2025", {name: lines(rows) for name, rows in papers.items()})
    bodies, done = send("aime25::gptoss,accuracy_config.ground_truth=answer", hub)
    assert [prompt.split("\n")[0] for prompt in prompts(bodies)] == ["one {x}", "two"]
    assert prompts(bodies)[0].endswith("\\boxed{}.")
    assert [reply["ground_truth"] for reply in replies(done.folder)] == ["70", "336"]
    assert "in inferometer's own words" in done.stderr


def test_gpqa_samples_its_rows_and_shuffles_their_choices(hub):
    table = csv.writer(out := io.StringIO())
    table.writerow(
        ["Pre-Revision Question", "Question", "Correct Answer", *(f"Incorrect Answer {n}" for n in "123")]
    )
    table.writerows(["old", f"q{row}\nmore", "R", "1", "2", "3"] for row in range(30))
    hub.add("datasets/Idavidrein/gpqa", {"gpqa_diamond.csv": out.getvalue().encode()})
    words = "generate_params.prompt={question} {choice1}{choice2}{choice3}{choice4}"
    bodies, done = send(f"gpqa::gptoss,generate_params.max_samples=3,{words}", hub)
    assert prompts(bodies) == ["q27\nmore 31R2", "q12\nmore 312R", "q24\nmore 23R1"]
    assert [reply["ground_truth"] for reply in replies(done.folder)] == ["choice3", "choice4", "choice3"]
    assert "own words" not in done.stderr


def test_livecodebench_reads_the_files_up_to_its_release(hub):
    row = {"starter_code": "def f():", "private_test_cases": "secret"}
    files = {
        f"test{n}.jsonl": lines([row | {"question_id": f"id{n}", "question_content": f"task{n}."}])
        for n in ("", 2, 3)
    }
    hub.add("datasets/livecodebench/code_generation_lite", files)
    options = "generate_params.variant=release_v2,accuracy_config.ground_truth=question_id"
    bodies, done = send(f"livecodebench::gptoss,{options}", hub)
    assert [reply["ground_truth"] for reply in replies(done.folder)] == ["id", "id2"]
    assert "task2." in prompts(bodies)[1]
    assert "```python\ndef f():\n```" in prompts(bodies)[1]


def test_the_news_come_from_endpoints_cache_unless_told_otherwise(hub):
    files = {
        f"3.0.0/{split}-00000-of-00001.parquet": parquet([{"article": f"<{split}>", "highlights": "h"}])
        for split in ("train", "validation")
    }
    hub.add("datasets/abisee/cnn_dailymail", files)
    cache("cnn_dailymail/cnn_dailymail.parquet", parquet([{"article": "<cached>", "highlights": "h"}]))
    name = "cnn_dailymail::llama3_8b,accuracy_config.ground_truth=highlights"
    (cached,), _ = send(name, hub)
    (published,), _ = send(f"{name},generate_params.force_regenerate=true", hub)
    assert "<cached>" in prompts([cached])[0]
    assert "<validation>" in prompts([published])[0]
    assert "bos_token" in cached["chat_template"]


def test_a_catalogue_sends_its_picture_after_its_text(hub):
    row = {"product_title": "Mug", "product_description": None, "potential_product_categories": ["A > B"]}
    row |= {"product_image": {"bytes": PNG, "path": None}, "ground_truth_category": "A > B"}
    files = {
        f"data/{split}-00000-of-00001.parquet": parquet([row | {"product_title": split}])
        for split in ("test", "train")
    }
    hub.add("datasets/Shopify/product-catalogue", files)
    bodies, _ = send(
        "shopify_product_catalogue::q3vl,accuracy_config.ground_truth=ground_truth_category", hub
    )
    assert [parts[0]["text"].split()[1] for parts in prompts(bodies)] == ["train", "test"]
    text, picture = prompts(bodies)[0]
    assert '["A > B"]' in text["text"]
    assert picture["image_url"]["url"].startswith("data:image/PNG;base64,iVBOR")
    assert "is_secondhand" in bodies[0]["messages"][0]["content"]


@pytest.mark.parametrize("system", ["s", ""])
def test_orca_sends_its_question_and_system_prompt_from_a_copy_that_is_named(system):
    path = write_rows([{"system_prompt": system, "question": "q", "input": "[INST] q", "output": "a"}])
    (body,), _ = send(f"{path},name=open_orca::llama2_70b,accuracy_config.ground_truth=output")
    assert body["messages"] == [{"role": "system", "content": system}, {"role": "user", "content": "q"}]


def test_bfcl_takes_the_first_rows_of_each_subset():
    tools = [{"type": "function", "function": {"name": "f"}}]
    sizes = {"simple_python": 10, "live_simple": 10, "live_parallel": 2, "irrelevance": 5}
    rows = [
        {"messages": json.dumps([{"role": "user", "content": f"{subset} {n}"}]), "tools": json.dumps(tools)}
        | {"tool_choice": "auto", "ground_truth": "[]", "subset": subset}
        for subset, size in sizes.items()
        for n in range(size)
    ]
    cache("bfcl_v4/bfcl_v4_single_turn.parquet", parquet(rows))
    params = {
        "categories": ["non_live", "live"],
        "category_sample_pct": {"non_live": 25, "live": 1},
        "subset_floor": 2,
    }
    dataset = {"name": "bfcl_v4::function_calling", "type": "accuracy", "generate_params": params}
    dataset["accuracy_config"] = {"eval_method": "bfcl_v4"}
    with mock_server() as server:
        config = {"type": "eval", "model_params": {"name": "mock-model"}, "datasets": [dataset]}
        Path("run.yaml").write_text(json.dumps(config | {"endpoint_config": {"endpoints": [server.url]}}))
        benchmark("from-config", "-c", "run.yaml")
    bodies = [request.body for request in server.requests]
    assert prompts(bodies) == [
        "live_parallel 0",
        "live_parallel 1",
        "live_simple 0",
        "simple_python 0",
        "simple_python 1",
    ]
    assert (bodies[0]["tools"], bodies[0]["tool_choice"]) == (tools, "auto")


def test_deepseeks_rows_are_sent_as_ids():
    Path("r1.parquet").write_bytes(parquet([{"input_tokens": [5, 6], "question": "q", "ground_truth": "1"}]))
    with mock_server() as server:
        flags = [*against(server, "legacy_mlperf_deepseek_r1"), "--api-type", "openai_completions"]
        benchmark("offline", *flags, "--duration", 0, env={"LEGACY_MLPERF_DEEPSEEK_R1_DATASET": "r1.parquet"})
    assert [request.body["prompt"] for request in server.requests] == [[5, 6]]


@pytest.mark.parametrize(
    ("dataset", "words"),
    [
        ("open_orca::llama2_70b", "published only as a Python pickle"),
        ("rows.jsonl,name=aime25::gptoss", "names a column that is not among {problem}"),
    ],
)
def test_rows_that_cannot_be_had_are_refused_before_any_request(dataset, words):
    write_rows([{"problem": "p"}])
    with mock_server() as server:
        assert words in inferometer("benchmark", "offline", *against(server, dataset), code=2).stderr
    assert not server.requests
