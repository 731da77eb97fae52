"""Each row of the table of servers, with `--url` alone, against a mock that follows its source."""

import json
from pathlib import Path

import pytest
from support.mock_server import mock_server
from support.program import inferometer
from support.runs import OFFLINE, run
from support.tokenizer_reference import download

SHORT = ("--concurrency", 1, "--requests", 1, "--output-len", 3)
COUNTED = {"include_usage": True, "continuous_usage_stats": True}
USAGE = {"include_usage": True}
ADAPTER = {"load.lora_traffic_split": [{"name": "sql", "split": 1}]}
REGEX = {"api.structured_output.regex": "[a-z ]+"}

# The list's first entry, and the server's other pages.
SERVERS = {
    "vllm": ({"owned_by": "vllm"}, {"/version": {"version": "0.35.0"}}),
    "sglang": ({"owned_by": "sglang"}, {}),
    "trtllm": ({"owned_by": "tensorrt_llm"}, {}),
    "dynamo": ({"owned_by": "nvidia", "context_window": 4096}, {}),
    "tgi": ({"owned_by": "m"}, {"/info": {"model_id": "m", "max_total_tokens": 4096}}),
    "llamacpp": (
        {"owned_by": "llamacpp"},
        {"/lora-adapters": [{"id": 0, "path": "a"}, {"id": 1, "path": "/x/sql.gguf"}]},
    ),
    "ollama": ({"owned_by": "someone"}, {"/api/version": {"version": "0.33.0"}}),
    "openai": ({"owned_by": "system"}, {}),
    "azure": ({"lifecycle_status": "generally-available"}, {}),
    "anthropic": ({"type": "model", "created_at": "2026-01-01T00:00:00Z"}, {}),
    "gemini": ({"owned_by": "google"}, {}),
    "openrouter": ({"top_provider": {}}, {}),
    "generic": ({"owned_by": "openai"}, {}),
}


def exchange(name, *flags, entry=None, pages=None, path="", **options):
    listed, own_pages = SERVERS[name]
    adapter = {"id": "sql", "parent": "m", **listed}
    with mock_server(models=[{"id": "m", **listed, **(entry or {})}, adapter]) as server:
        server.pages.update({**own_pages, **(pages or {})})
        flags = flags if "--api.type" in flags or path else ("--api.type", "chat", *flags)
        result = run("--url", server.url + path, "--model", "m", *SHORT, *flags, **options)
    return result, server.requests


def fields(name, *flags, **options):
    _, (seen,) = exchange(name, *flags, **options)
    return {
        key: value for key, value in seen.body.items() if key not in ("messages", "prompt", "input", "stream")
    }


@pytest.mark.parametrize(
    ("name", "title", "expected", "salted"),
    [
        ("vllm", "vLLM 0.35.0", {"max_tokens": 3, "ignore_eos": True, "stream_options": COUNTED}, True),
        ("sglang", "SGLang", {"max_tokens": 3, "ignore_eos": True, "stream_options": COUNTED}, True),
        ("trtllm", "TensorRT-LLM", {"max_tokens": 3, "ignore_eos": True, "stream_options": COUNTED}, True),
        ("dynamo", "Dynamo", {"max_tokens": 3, "ignore_eos": True, "stream_options": COUNTED}, False),
        ("tgi", "TGI", {"max_tokens": 3}, False),
        ("llamacpp", "llama.cpp", {"max_tokens": 3, "ignore_eos": True, "timings_per_token": True}, False),
        ("ollama", "Ollama 0.33.0", {"max_tokens": 3}, False),
        ("openai", "OpenAI", {"max_completion_tokens": 3}, False),
        ("azure", "Azure OpenAI", {"max_completion_tokens": 3}, False),
        ("anthropic", "Anthropic", {"max_tokens": 3}, False),
        ("gemini", "Gemini", {"max_tokens": 3}, False),
        ("openrouter", "OpenRouter", {"max_tokens": 3}, False),
        ("generic", "generic", {"max_tokens": 3, "ignore_eos": True}, False),
    ],
)
def test_the_server_is_named_and_gets_its_rows_fields(name, title, expected, salted):
    result, (seen,) = exchange(name)
    assert f"({title}, chat" in result.stdout
    assert bool(seen.body.pop("cache_salt", None)) == salted
    del seen.body["messages"]
    assert seen.body == {"model": "m", "stream": True, "stream_options": USAGE, **expected}


@pytest.mark.parametrize(
    ("name", "api", "pages"),
    [
        ("trtllm", "completion", {}),
        ("vllm", "chat", {"/version": {"version": "0.8.5"}}),
        ("vllm", "chat", {"/list_workers": {"urls": ["a", "b"]}}),
        ("sglang", "chat", {"/workers": {"workers": []}}),
    ],
)
def test_no_cache_salt_where_it_may_be_dropped(name, api, pages):
    result, (seen,) = exchange(name, "--api.type", api, pages=pages)
    assert "cache_salt" not in seen.body
    assert "started cold, by unique text in front" in result.stdout


@pytest.mark.parametrize(
    ("api", "field", "value"), [("responses", "ignore_eos", True), ("anthropic_messages", "min_tokens", 3)]
)
def test_vllm_forces_the_length_on_its_other_apis(api, field, value):
    assert fields("vllm", "--api.type", api, code=None)[field] == value
    assert field not in fields("sglang", "--api.type", api, code=None)


@pytest.mark.parametrize("written", [(), ("--server.type", "vllm")])
def test_sglang_gets_its_adapter_after_the_base(written):
    assert fields("sglang", *written, settings=ADAPTER)["model"] == "m:sql"


@pytest.mark.parametrize("model", ["sql", "m:sql"])
def test_sglang_gets_an_adapter_that_is_the_runs_model_after_its_base(model):
    assert fields("sglang", "--model", model)["model"] == "m:sql"
    result, sent = exchange("sglang", "--model", model, "--api.type", "responses", code=1)
    assert (sent, "with the base model" in result.stderr) == ([], True)
    exchange("sglang", "--model", model, "--input-len", 300, entry={"max_model_len": 200}, code=1)


@pytest.mark.parametrize(
    ("models", "pages"),
    [
        (
            [{"id": "m", "owned_by": "system", "root": "m"}, {"id": "n", "owned_by": "system", "root": "m"}],
            {},
        ),
        ([{"id": "m", "owned_by": "google"}, {"id": "n", "owned_by": "meta"}], {}),
        ([{"id": "m", "owned_by": "openai"}], {"/api/version": {"version": "0.6.5"}}),
    ],
    ids=["NIM", "gateway", "Open WebUI"],
)
def test_a_server_that_only_resembles_another_is_generic(models, pages):
    with mock_server(models=models) as server:
        server.pages.update(pages)
        assert "(generic, completion" in run("--url", server.url, *SHORT).stdout
    assert server.requests[0].body["ignore_eos"]


def test_other_servers_adapters():
    assert fields("vllm", settings=ADAPTER)["model"] == "sql"
    unlisted = {"load.lora_traffic_split": [{"name": "org/law", "split": 1}]}
    assert fields("tgi", settings=unlisted)["model"] == "org/law"
    sent = fields("trtllm", settings=unlisted)
    assert (sent["model"], sent["lora_request"]["lora_path"]) == ("m", "org/law")
    sent = fields("llamacpp", settings=ADAPTER)
    assert (sent["model"], sent["lora"]) == ("m", [{"id": 1, "scale": 1.0}])
    result, sent = exchange("llamacpp", settings=unlisted, code=1)
    assert (sent, 'has not loaded the adapter "org/law"' in result.stderr) == ([], True)


@pytest.mark.parametrize(
    ("name", "pages", "field", "value"),
    [
        ("vllm", {}, "structured_outputs", {"regex": "[a-z ]+"}),
        ("vllm", {"/version": {"version": "0.10.2"}}, "guided_regex", "[a-z ]+"),
        (
            "vllm",
            {"/version": {"version": "0.1.dev9999+gabcdef"}},
            "structured_outputs",
            {"regex": "[a-z ]+"},
        ),
        ("sglang", {}, "regex", "[a-z ]+"),
        ("trtllm", {}, "response_format", {"type": "regex", "regex": "[a-z ]+"}),
        ("dynamo", {}, "guided_regex", "[a-z ]+"),
        ("tgi", {}, "response_format", {"type": "regex", "value": "[a-z ]+"}),
    ],
)
def test_a_constraint_goes_where_the_server_reads_it(name, pages, field, value):
    assert fields(name, pages=pages, settings=REGEX)[field] == value


@pytest.mark.parametrize(
    ("name", "api", "settings", "problem"),
    [
        ("sglang", "responses", ADAPTER, "SGLang takes no adapter on the responses API"),
        (
            "vllm",
            "chat",
            {**REGEX, "api.structured_output.style": "guided"},
            "vLLM does not read the style guided",
        ),
        (
            "vllm",
            "chat",
            {**REGEX, "api.structured_output.backend": "xgrammar"},
            "remove api.structured_output.backend",
        ),
        (
            "vllm",
            "chat",
            {"api.extra_body": {"guided_json": {"type": "object"}}},
            'does not read "guided_json"',
        ),
        ("llamacpp", "chat", REGEX, "llama.cpp has no field for a regex"),
        (
            "ollama",
            "completion",
            {"api.response_format.type": "json_object"},
            "Ollama ignores structured output",
        ),
        ("ollama", "completion", {"data.use_chat_template": True}, "would do that twice"),
    ],
)
def test_what_a_server_would_drop_stops_the_run_before_any_request(name, api, settings, problem):
    result, sent = exchange(name, "--api.type", api, settings=settings, code=1)
    assert problem in result.stderr
    assert sent == []


@pytest.mark.parametrize(
    ("name", "entry", "pages", "longest"),
    [
        ("dynamo", {"context_window": 200}, {}, 197),
        ("anthropic", {"max_input_tokens": 200}, {}, 197),
        ("openrouter", {"context_length": 200}, {}, 197),
        ("ollama", {}, {"/api/ps": {"models": [{"name": "m", "context_length": 200}]}}, 197),
        ("sglang", {"max_model_len": 200}, {}, 193),
        (
            "sglang",
            {"max_model_len": 999},
            {"/get_server_info": {"max_total_num_tokens": 204, "speculative_num_draft_tokens": 4}},
            193,
        ),
    ],
)
def test_the_servers_own_limit_is_known(name, entry, pages, longest):
    exchange(name, "--input-len", longest, entry=entry, pages=pages)
    result, sent = exchange(name, "--input-len", longest + 1, entry=entry, pages=pages, code=1)
    assert (sent, "200" in result.stderr) == ([], True)


def test_a_list_of_models_is_read_to_its_last_page():
    with mock_server(models=None) as server:
        server.pages["/v1/models"] = {"data": [{"id": "a"}], "has_more": True, "last_id": "a"}
        server.pages["/v1/models?limit=1000&after_id=a"] = {"data": [{"id": "m"}], "has_more": False}
        assert "does not list" not in run("--url", server.url, "--model", "m", *SHORT).stderr


def test_the_tokenizer_is_that_of_the_model_behind_an_alias():
    root = str(Path(download("openai-community/gpt2")).parent)
    result, _ = exchange("vllm", entry={"root": root})
    assert json.loads((result.folder / "run.json").read_text())["tokenizer"] == root


@pytest.mark.parametrize(
    ("path", "route"),
    [
        ("/team-a", "/team-a/v1/completions"),
        ("/serving/v2-llama", "/serving/v2-llama/v1/completions"),
        ("/api/paas/v4", "/api/paas/v4/completions"),
        ("/v1/chat/completions", "/v1/chat/completions"),
        ("/api/paas/v4/chat/completions", "/api/paas/v4/chat/completions"),
        ("/v1beta/openai/", "/v1beta/openai/chat/completions"),
        ("/serving/completions", "/serving/completions"),
        (
            "/openai/deployments/d?api-version=2024-10-21",
            "/openai/deployments/d/chat/completions?api-version=2024-10-21",
        ),
        ("/openai/v1/?api-version=preview", "/openai/v1/completions?api-version=preview"),
    ],
)
def test_a_url_is_taken_as_its_docs_spell_it(path, route):
    with mock_server(models=None) as server:
        run("--url", server.url + path, "--model", "m", *SHORT)
    assert [seen.path for seen in server.requests] == [route]


@pytest.mark.parametrize(("path", "prefix"), [("/v2/team", "/v2/team/v1"), ("/openai", "/openai")])
def test_the_list_of_models_settles_an_open_path(path, prefix):
    with mock_server(models=None) as server:
        server.pages[prefix + "/models"] = {"data": [{"id": "m"}]}
        run("--url", server.url + path, *SHORT)
    assert [seen.path for seen in server.requests] == [prefix + "/completions"]


def test_a_route_of_another_api_is_refused():
    result = inferometer("validate", "--url", "http://a/v1/responses", "--api.type", "chat", code=None)
    assert result.returncode != 0
    assert "ends in the route of the responses API" in result.stderr


def test_azure_gets_its_key_in_its_own_header_and_no_file_gets_a_key():
    with mock_server(models=None) as server:
        url = server.url + "/openai/deployments/chat-east?api-version=2024-10-21&code=query-s3cret"
        result = run("--url", url, "--api-key", "header-s3cret", *SHORT)
    (seen,) = server.requests
    assert (seen.headers["api-key"], "authorization" in seen.headers) == ("header-s3cret", False)
    assert seen.body["model"] == "chat-east"
    for file in result.folder.iterdir():
        assert b"s3cret" not in file.read_bytes(), file
    assert "s3cret" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("url", "route", "limit"),
    [
        ("https://api.openai.com/v1", "/v1/chat/completions", "max_completion_tokens"),
        ("https://x.openai.azure.com/openai/v1/", "/v1/chat/completions", "max_completion_tokens"),
        ("https://x.openai.azure.com", "/openai/v1/chat/completions", "max_completion_tokens"),
        (
            "https://x.services.ai.azure.com/models?api-version=1",
            "/chat/completions",
            "max_completion_tokens",
        ),
        ("https://generativelanguage.googleapis.com", "/v1beta/openai/chat/completions", "max_tokens"),
        ("https://api.anthropic.com", "/v1/messages", "max_tokens"),
        ("https://generativelanguage.googleapis.com/v1beta/openai/", "/chat/completions", "max_tokens"),
        ("https://openrouter.ai/api/v1", "/v1/chat/completions", "max_tokens"),
    ],
)
def test_a_hosted_api_is_known_by_its_host(url, route, limit):
    """`plan` contacts no server."""
    line = json.loads(inferometer("plan", "--url", url, "--model", "m", "--limit", 1, env=OFFLINE).stdout)
    assert (line["route"], line["body"][limit], "ignore_eos" in line["body"]) == (route, 64, False)
