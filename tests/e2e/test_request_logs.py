"""`--replay` sends a gateway's log again, and `describe` says what a log or a dataset holds."""

import csv
import json
import random
from pathlib import Path

import pytest
from support.mock_server import mock_server, three_tokens
from support.plans import planned
from support.program import ROOT, inferometer
from support.runs import OFFLINE, run

KEEP = ("--cache", "keep")
CHAT = "/v1/chat/completions"
SECRET = "sk-never-shown-1234"


def saved(rows, name="log.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def asks(text):
    return [{"role": "user", "content": text}]


def litellm_row(at, call="acompletion", model="big", team="search", **more):
    row = {"call_type": call, "status": "success", "startTime": 1772442000 + at, "endTime": 1772442009.5}
    row |= {"model": "hosted_vllm/Inner", "model_group": model, "cache_hit": None}
    row |= {"prompt_tokens": 30, "completion_tokens": 3, "messages": asks("Why does bread rise?")}
    row |= {"metadata": {"user_api_key_hash": SECRET, "user_api_key_team_alias": team}}
    return row | {"model_parameters": {"temperature": 0.2, "max_tokens": 900, "api_key": SECRET}} | more


def any_route(reply):
    if "embeddings" in reply.path:
        return reply.whole({"data": [{"embedding": [0.5]}], "usage": {"prompt_tokens": 4}})
    return three_tokens(reply)


MODELS = [{"id": name} for name in ("vectors", "big", "small")]
LITELLM = [
    litellm_row(0.3, "atext_completion", "small", "ads", messages="Once upon"),
    litellm_row(0.0),
    litellm_row(0.1, status="failure", prompt_tokens=0, completion_tokens=0),
    litellm_row(0.2, cache_hit=True),
    litellm_row(
        0.4, "aembedding", "vectors", messages=asks("A text"), completion_tokens=0, model_parameters={}
    ),
    litellm_row(0.5, messages=asks("redacted-by-litellm")),
    litellm_row(0.6, "aimage_generation"),
]


def test_each_row_keeps_its_time_route_model_and_tenant():
    with mock_server(any_route, MODELS) as server:
        result = run("--url", server.url, "--replay", saved(LITELLM), *KEEP, "--no-strict")
    chat, completion, embedding, redacted = sorted(server.requests, key=lambda seen: seen.at)
    assert (chat.path, chat.body["model"], chat.body["messages"]) == (
        CHAT,
        "big",
        asks("Why does bread rise?"),
    )
    assert (chat.body["max_tokens"], chat.body["temperature"]) == (3, 0.2)
    assert (completion.path, completion.body["model"]) == ("/v1/completions", "small")
    assert completion.body["prompt"] == "Once upon"
    assert (embedding.path, embedding.body) == ("/v1/embeddings", {"model": "vectors", "input": "A text"})
    assert "redacted" not in json.dumps(redacted.body)
    start = result.records[0]["due_ns"]
    assert [round((record["due_ns"] - start) / 1e9, 3) for record in result.records] == [0, 0.3, 0.4, 0.5]
    assert result.summary["successes"]["count"] == 4
    counts = {"tenant_search": 3, "tenant_ads": 1, "model_big": 2, "route_embeddings": 1}
    assert {part: result.report(part)["successes"]["count"] for part in counts} == counts
    assert not [code for code in ("not_streamed", "usage_missing") if code in result.stdout]
    assert "1 failed request; 1 that the gateway's cache answered; 1 to other routes" in result.stderr
    assert json.loads((result.folder / "run.json").read_text())["model"] == "big"
    sent = json.dumps([seen.body for seen in server.requests])
    assert SECRET not in sent + result.stdout + result.stderr
    assert not [file for file in result.folder.iterdir() if SECRET.encode() in file.read_bytes()]


def test_a_model_that_the_server_lacks_is_refused_unless_another_is_named():
    log = saved([litellm_row(0), litellm_row(0.01, model="gone")])
    with mock_server(models=MODELS) as server:
        refused = run("--url", server.url, "--replay", log, code=1)
        assert 'log.jsonl:2: error: the server does not list this row\'s model, "gone"' in refused.stderr
        assert not server.requests
        named = ("--url", server.url, "--replay", log, "--model", "small", "--no-strict")
        run(*named)
        run(*named, "--data.request_log.own_models", "false")
    models = [seen.body["model"] for seen in server.requests]
    assert (sorted(models[:2]), models[2:]) == (["big", "small"], ["small", "small"])


def nginx_row(ended, took, body, **more):
    row = {"msec": f"{1772442000 + ended:.3f}", "request_time": f"{took:.3f}", "status": "200"}
    return row | {"request": f"POST {CHAT}?key={SECRET} HTTP/1.1", "request_body": json.dumps(body)} | more


def test_nginx_logs_a_request_when_it_ends_and_knows_no_length():
    rows = [
        nginx_row(1, 0.5, {"model": "m", "messages": asks("short"), "n": 2}, http_x_tenant_id="a\r\nX: y"),
        nginx_row(2, 0.001, {}, request="GET /health HTTP/1.1", request_body=""),
        nginx_row(3, 0.1, {"messages": asks("refused")}, status="429"),
        nginx_row(9, 8.9, {"model": "m", "messages": asks("long"), "max_tokens": 700}, http_x_tenant_id="-"),
    ]
    first, second = planned("--replay", saved(rows), *KEEP)
    assert (first["due_s"], first["body"]["messages"], first["body"]["max_tokens"]) == (0, asks("long"), 700)
    assert (second["due_s"], second["body"]["max_tokens"]) == (0.4, 1024)
    assert not {"ignore_eos", "n"} & second["body"].keys()
    forced = planned("--replay", "log.jsonl", "--output-len", 5)[0]["body"]
    assert (forced["max_tokens"], forced["ignore_eos"]) == (5, True)
    with mock_server(models=[{"id": "m"}]) as server:
        result = run("--url", server.url, "--replay", "log.jsonl", "--no-strict")
    assert [seen.headers.get("x-tenant-id") for seen in server.requests] == [None, "a%0D%0AX: y"]
    assert SECRET not in result.stdout + result.stderr


def test_whole_seconds_of_nginx_do_not_become_bursts():
    row = {"time_local": "02/Mar/2026:09:00:07 +0100", "request_time": 2.0, "uri": CHAT, "prompt_tokens": 20}
    times = [request["due_s"] for request in planned("--replay", saved([row] * 50))]
    assert len(set(times)) == 50
    assert 0.8 < times[-1] < 1


ENVOY = {
    "start_time": "2026-03-02T09:00:00.250Z",
    "method": "POST",
    "x-envoy-origin-path": CHAT,
    "response_code": 200,
    "gen_ai.request.model": "big",
    "gen_ai.usage.input_tokens": 40,
    "gen_ai.usage.output_tokens": 7,
    "x-tenant-id": "blue",
}
LATER = {"start_time": "2026-03-02T09:00:01.000Z", "x-envoy-origin-path": "/v1/completions"}
LEFT = {"response_code": 0, "gen_ai.usage.input_tokens": None, "gen_ai.usage.output_tokens": None}


def as_csv(rows):
    with Path("log.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, rows[0], delimiter=";")
        table.writeheader()
        table.writerows(rows)
    return "log.csv"


@pytest.mark.parametrize("save", [saved, as_csv])
def test_a_log_of_lengths_gets_text_of_those_lengths(save):
    log = save([ENVOY | LEFT, ENVOY, ENVOY | LATER])
    shown = [
        (r["due_s"], r["route"], r["body"]["model"], r["body"]["max_tokens"])
        for r in planned("--replay", log)
    ]
    assert shown == [(0, CHAT, "big", 7), (0.75, "/v1/completions", "big", 7)]
    result = run("--server.type", "sim", "--replay", log, "--load.trace.speed", 10, "--no-strict")
    assert [record["usage"]["prompt_tokens"] for record in result.records][1] == 40


@pytest.mark.parametrize(
    ("row", "route"),
    [
        (
            {
                "request": {"model": "m", "messages": asks("Hi")},
                "response": {"usage": {"completion_tokens": 9}},
            },
            CHAT,
        ),
        (
            {"url": "https://x.test/v1/responses", "body": {"model": "m", "input": "Hi"}, "output_tokens": 9},
            "/v1/responses",
        ),
        (
            {
                "path": "/v1/messages",
                "request": {"body": {"model": "m", "messages": asks("Hi")}},
                "output_tokens": 9,
            },
            "/v1/messages",
        ),
        ({"model": "m", "messages": asks("Hi"), "usage": {"prompt_tokens": 3, "completion_tokens": 9}}, CHAT),
        ({"model": "m", "prompt": "Hi", "output_tokens": 9}, CHAT),
    ],
)
def test_an_applications_own_log(row, route):
    (request,) = planned("--replay", saved([{"timestamp": "2026-03-02T09:00:00Z"} | row]), *KEEP)
    body = request["body"]
    assert (request["route"], body["model"]) == (route, "m")
    assert body.get("max_tokens", body.get("max_output_tokens")) == 9
    assert '"Hi"' in json.dumps(body)


def test_only_the_apis_own_members_are_sent_and_no_address_is_reported():
    extra = {"api_key": SECRET, "top_k": 5}
    body = {
        "messages": asks("Hi"),
        "user": "a@example.com",
        "aws_secret_access_key": SECRET,
        "extra_body": extra,
    }
    log = saved([{"timestamp": 1772442000, "request": body, "output_tokens": 2}])
    (request,) = planned("--replay", log)
    assert request["body"]["top_k"] == 5
    assert SECRET not in json.dumps(request)
    result = run("--server.type", "sim", "--replay", log, "--no-strict")
    assert result.records[0]["tags"]["tenant"].startswith("user-")
    assert "example.com" not in result.stdout + (result.folder / "report.html").read_text()


def test_routes_can_be_chosen_and_a_log_without_lengths_given_them():
    chosen = planned("--replay", saved(LITELLM), settings={"data.request_log.routes": ["completion"]})
    assert [request["route"] for request in chosen] == ["/v1/completions"]
    stock = [
        {"start_time": f"2026-03-02T09:00:0{n}.5Z", "path": CHAT, "request_time": 900 * n} for n in range(3)
    ]
    given = planned("--replay", saved(stock), "--input-len", 20, "--output-len", 4, *KEEP)
    assert [(r["due_s"], r["route"], r["body"]["max_tokens"]) for r in given] == [
        (n, CHAT, 4) for n in range(3)
    ]
    assert len(given[0]["body"]["messages"][0]["content"].split()) == 20


def test_a_row_without_a_route_is_chosen_by_the_api_that_it_would_go_to():
    rows = [{"timestamp": "2026-03-02T09:00:00.5Z", "input_tokens": 9, "output_tokens": 3}]
    rows.append(rows[0] | {"timestamp": "2026-03-02T09:00:01.5Z", "path": CHAT})
    for chosen, route in (("completion", "/v1/completions"), ("chat", CHAT)):
        settings = {"api.type": "completion", "data.request_log.routes": [chosen]}
        assert [request["route"] for request in planned("--replay", saved(rows), settings=settings)] == [
            route
        ]


def test_columns_can_be_named():
    row = {
        "when": 1772442000,
        "to": "/v1/completions",
        "who": "x",
        "sent": {"doc": {"prompt": "Hi"}},
        "llm": "m",
    }
    names = {"timestamp": "when", "route": "to", "tenant": "who", "body": "sent.doc", "model": "llm"}
    (request,) = planned("--replay", saved([row]), *KEEP, settings={"load.trace.columns": names})
    assert (request["route"], request["body"]["prompt"], request["body"]["model"]) == (row["to"], "Hi", "m")


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (
            {"request_body": ""},
            "log.jsonl:2: error: this row has neither a request's body nor its prompt's length",
        ),
        ({"request_body": '{"messages": [{"ro'}, "its body is not JSON, or was cut short"),
        ({"request_body": '{"messages": [7]}'}, "log.jsonl:2: error: bad row"),
    ],
)
def test_a_bad_row_stops_the_run_before_it_starts_or_is_skipped(bad, message):
    good = nginx_row(1, 0.1, {"messages": asks("Hi")})
    log = saved([good, good | bad, good])
    assert message in inferometer("plan", "--server.type", "sim", "--replay", log, code=1).stderr
    assert len(planned("--replay", log, "--data.bad_rows", "skip")) == 2


def test_a_trace_leaves_out_rows_of_zeros():
    Path("t.csv").write_text("time_s,input_tokens,output_tokens\n0,0,0\n1.5,30,4\n2,30,5\n")
    assert [(r["due_s"], r["body"]["max_tokens"]) for r in planned("--trace", "t.csv")] == [(0, 4), (0.5, 5)]


def described(file, *flags):
    return json.loads(inferometer("describe", file, "--json", *flags, env=OFFLINE).stdout)


def bursty_trace(shape, rows=4000):
    draw, at, lines = random.Random(1), 0, ["time_s,input_tokens,output_tokens"]
    for _ in range(rows):
        at += draw.gammavariate(shape, 0.1 / shape)
        prompt = int(draw.lognormvariate(5, 0.9)) + 10
        lines.append(f"{at:.6f},{prompt},{draw.choice([5, 200]) + draw.randrange(20)}")
    Path("t.csv").write_text("\n".join(lines))
    return "t.csv"


def lengths_sent(config):
    requests = planned("-c", config, "--server.max_model_len", 100_000)
    texts = (" ".join(message["content"] for message in r["body"]["messages"]) for r in requests)
    rows = [
        {"time_s": r["due_s"], "prompt": t, "output_tokens": r["body"]["max_tokens"]}
        for r, t in zip(requests, texts, strict=True)
    ]
    return saved(rows, "sent.jsonl")


def test_describe_finds_the_rate_burstiness_and_lengths_and_its_imitation_has_them():
    real = described(bursty_trace(0.25), "--imitate", "like.yaml")
    assert (real["requests"], real["shared_prefix_share"]) == (4000, None)
    assert real["rate"] == pytest.approx(10, rel=0.1)
    assert real["burstiness"] == pytest.approx(0.25, rel=0.15)
    assert real["input_tokens"]["p50"] == pytest.approx(158, rel=0.05)
    copy = described(lengths_sent("like.yaml"))
    for key in ("rate", "burstiness"):
        assert copy[key] == pytest.approx(real[key], rel=0.15)
    for side in ("input_tokens", "output_tokens"):
        for key in ("mean", "p90", "p99"):
            assert copy[side][key] == pytest.approx(real[side][key], rel=0.12), (side, key)
    assert "exists" in inferometer("describe", "sent.jsonl", "--imitate", "like.yaml", code=1).stderr


def test_describe_finds_shared_prefixes_and_imitates_them_without_the_text():
    draw = random.Random(2)
    words = (ROOT / "LICENSE").read_text().lower().split()
    systems = [" ".join(draw.choices(words, k=300)) for _ in range(3)]
    prompts = [f"{draw.choice(systems)} {' '.join(draw.choices(words, k=200))}" for _ in range(600)]
    rows = [
        {"time_s": n / 8, "prompt": p, "output_tokens": 9, "tenant": "Umbrella"}
        for n, p in enumerate(prompts)
    ]
    real = described(saved(rows), "--imitate", "like.yaml")
    assert real["shared_prefix_share"] == pytest.approx(0.6, abs=0.04)
    assert real["tenants"] == {"Umbrella": 600}
    assert not any(text in Path("like.yaml").read_text() for text in ("Umbrella", systems[0][:30]))
    copy = described(lengths_sent("like.yaml"))
    assert copy["shared_prefix_share"] == pytest.approx(real["shared_prefix_share"], abs=0.06)


def test_describe_reads_hashes_lengths_alone_and_datasets():
    blocks = [
        {"timestamp": 100 * n, "input_length": 1024, "output_length": 9, "hash_ids": [0, n + 1]}
        for n in range(40)
    ]
    assert described(saved(blocks))["shared_prefix_share"] == pytest.approx(0.49, abs=0.03)
    Path("l.csv").write_text("input_tokens,output_tokens\n10,1\n30,3\n")
    lengths = described("l.csv")
    assert (lengths["input_tokens"]["mean"], "rate" in lengths) == (20, False)
    dataset = described(saved([{"prompt": f"{n} cats", "output_tokens": n} for n in range(1, 8)]))
    assert (dataset["requests"], dataset["output_tokens"]["p50"], dataset["approximate_tokens"]) == (
        7,
        4,
        True,
    )
    assert "Requests    7, with no times" in inferometer("describe", "log.jsonl").stdout
