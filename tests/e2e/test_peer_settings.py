"""`validate` takes each key of inference-perf's config away from its default, and each of its choices."""

import copy
import re
from pathlib import Path

import pytest
import yaml
from support.program import inferometer

BASE = """
server: {base_url: 'https://127.0.0.1:1'}
load: {stages: [{rate: 1.5, duration: 2, num_requests: null, concurrency_level: null}]}
"""
DIST = "{min: 1, max: 9, mean: 4, std_dev: 2, total_count: 50}"
LENGTHS = f"input_distribution: {DIST}, output_distribution: {DIST}"
SESSIONS = """
api: {type: chat, session_id_header_key: x-id, session_token_header_key: x-token}
load:
  type: trace_session_replay
  stages:
    - {concurrent_sessions: 2, session_rate: 0.5, num_sessions: 3, timeout: 9.5}
    - {concurrent_sessions: 0}
"""
MEDIA = {
    "image.count": [DIST],
    "image.insertion_point": ["0.5", "{min: 0, max: 1, mean: 0.5, std_dev: 0.1}", "null"],
    "image.resolutions": [
        "4k",
        "1080p",
        "720p",
        "360p",
        "{height: 8, width: 9}",
        "[{resolution: 4k, weight: 2}]",
    ],
    "image.representation": ["png", "jpeg", "webp"],
    "video.count": [DIST],
    "video.insertion_point": ["1"],
    "video.profiles": [
        "{resolution: 360p, frames: 2}",
        "[{profile: {resolution: 720p, frames: 3}, weight: 2}]",
    ],
    "video.representation": ["mp4", "png_frames", "jpeg_frames"],
    "audio.count": [DIST],
    "audio.insertion_point": ["0"],
    "audio.durations": ["1.5", "[{duration: 2, weight: 3}]"],
}
RECORDED = {
    "": [
        "{use_static_model: true, static_model_name: m}",
        "{static_model_name: m, model_mapping: {a: b}}",
        "{trace_directory: null, trace_files: [a.json, 'b/**/*.json']}",
        "{trace_directory: null, hf_dataset_path: a/b}",
        "{trace_directory: null, hf_dataset_path: {path: a/b, split: test, revision: v1, streaming: false}}",
    ],
    "default_max_tokens": ["5"],
    "override_tool_call_max_tokens": ["false"],
    "inject_random_session_id": ["true"],
    "duplicate_sessions_target": ["9"],
    "max_wait_ms": ["0"],
    "predecessor_wait_timeout_sec": ["0", "1.5"],
    "include_errors": ["false"],
    "skip_invalid_files": ["true"],
}
BUCKET = {"path": ["'r-{timestamp}'"], "report_file_prefix": ["a-"]}
BREAKER = "{name: b, metrics: {matches: [error], rules: [error]}, triggers: [%s]}"

# What a config needs, a block in it, and values for that block's keys. The key "" is the block itself.
GROUPS = [
    (
        "{}",
        "api",
        {
            "type": ["completion", "chat", "anthropic_messages"],
            "streaming": ["true"],
            "slo_unit": ["s", "ms", "us"],
            "": ["{headers: {a: '1', b: '2'}, slo_tpot_header: a, slo_ttft_header: b}"],
            "response_format": [
                "{type: json_object}",
                "{type: json_schema, name: n, json_schema: {type: object}}",
            ],
            "session_id_header_key": ["x-id"],
            "session_token_header_key": ["x-token"],
        },
    ),
    (
        "{}",
        "server",
        {
            "type": ["vllm", "sglang", "tgi", "mock"],
            "": ["{model_name: m, ignore_eos: false, api_key: k, cert_path: c, key_path: k}"],
        },
    ),
    (
        "{}",
        "tokenizer",
        {
            "": ["{pretrained_model_name_or_path: a/b, trust_remote_code: true, token: t}"],
            "load_timeout": ["5", "null"],
        },
    ),
    (
        "{}",
        "load",
        {
            "type": ["constant", "poisson"],
            "": [
                "{type: concurrent, stages: [{num_requests: 4, concurrency_level: 2, rate: 4, duration: 1}]}",
                "{type: trace_replay, trace: {file: t.csv, format: AzurePublicDataset}}",
                "{stages: [], sweep: {type: geometric, num_requests: 9, timeout: 5, num_stages: 3}}",
                "{stages: [], sweep: {type: linear, stage_duration: 9, saturation_percentile: 90}}",
            ],
            "interval": ["0.5"],
            "num_workers": ["0", "3"],
            "worker_max_concurrency": ["5"],
            "worker_max_tcp_connections": ["0", "5"],
            "request_timeout": ["0", "1.5", "null"],
            "lora_traffic_split": ["[{name: a, split: 0.3}, {name: b, split: 0.7}]"],
            "base_seed": ["1750000000000"],
        },
    ),
    (
        f"data: {{type: random, {LENGTHS}}}",
        "data",
        {
            "input_distribution.type": ["normal", "skew_normal", "lognormal", "uniform", "poisson", "fixed"],
            "output_distribution": ["{std_dev: 0, variance: 4}", "{type: skew_normal, skew: 2}"],
            "trace": ["{file: t.csv, format: AzurePublicDataset}"],
            "use_chat_template": ["true"],
            "": ["{type: synthetic, corpus_file_path: c.txt}", "{type: shareGPT}", "{type: cnn_dailymail}"],
        },
    ),
    (
        "data: {path: rows.json}",
        "data",
        {"type": ["shareGPT", "cnn_dailymail", "infinity_instruct", "billsum_conversations"]},
    ),
    (
        "data: {type: shared_prefix}",
        "data.shared_prefix",
        {
            "": [
                "{num_unique_system_prompts: 2, num_users_per_system_prompt: 3, seed: 1}",
                "{num_groups: 2, num_prompts_per_group: 3, enable_multi_turn_chat: true}",
                f"{{question_distribution: {DIST}, output_distribution: {DIST}}}",
            ],
            **{key: ["7", DIST] for key in ("system_prompt_len", "question_len", "output_len")},
        },
    ),
    (f"{{api: {{type: chat}}, data: {{type: synthetic, {LENGTHS}}}}}", "data.multimodal", MEDIA),
    ("{api: {type: chat}, data: {type: shared_prefix}}", "data.shared_prefix.multimodal", MEDIA),
    (
        "{api: {type: chat}, data: {type: visionarena}}",
        "data.visionarena",
        {
            "": ["{}", "{hf_dataset_name: a/b, hf_split: test, hf_data_files: '*.parquet', num_rows: 5}"],
            "max_images_per_request": ["2"],
            "insertion_point": ["0.5", "null", "{min: 0, max: 1, mean: 0.5, std_dev: 0.1}"],
        },
    ),
    (
        "data: {type: conversation_replay}",
        "data.conversation_replay",
        {
            "": ["{}", "{seed: 1, num_conversations: 2, shared_system_prompt_len: 0}"],
            "max_model_len": ["0", "9000", "null"],
            "dynamic_system_prompt_len": [DIST],
            "turns_per_conversation": [DIST],
            "input_tokens_per_turn": [DIST],
            "output_tokens_per_turn": [DIST],
            "tool_call_latency_sec": [DIST],
        },
    ),
    (
        SESSIONS + "data: {type: otel_trace_replay, otel_trace_replay: {trace_directory: d}}",
        "data.otel_trace_replay",
        {
            **RECORDED,
            "filter": ["\"lambda x: len(x['spans']) > 5\""],
            "disable_output_substitution": ["true"],
            "attribute_to_header_map": ["{a.b: x-b}"],
            "attribute_to_label_map": ["{a.b: b}"],
            "bad_tool_call_handling": ["none", "use_recorded"],
        },
    ),
    (
        SESSIONS
        + "data: {type: weka_trace_replay, corpus_file_path: c, weka_trace_replay: {trace_directory: d}}",
        "data.weka_trace_replay",
        {
            **RECORDED,
            "trace_idle_gap_cap_seconds": ["-1", "0", "2.5"],
            "ignore_trace_delays": ["true"],
            "use_think_time_only": ["true"],
            "default_block_size": ["16"],
            "num_dataset_entries": ["5"],
        },
    ),
    (
        "{}",
        "metrics",
        {
            "": [
                "{type: default}",
                "{type: prometheus}",
                "{type: prometheus, prometheus: {url: 'http://127.0.0.1:1', scrape_interval: 0}}",
                "{type: prometheus, prometheus: {google_managed: true, filters: ['pod=\"a\"']}}",
            ]
        },
    ),
    (
        "{}",
        "report",
        {
            **{
                f"{block}.{key}": ["true", "false", "null"]
                for block, keys in {
                    "request_lifecycle": "summary per_stage per_adapter per_request per_adapter_stage",
                    "prometheus": "summary per_stage",
                    "session_lifecycle": "summary per_stage per_session",
                }.items()
                for key in keys.split()
            },
            "request_lifecycle": [
                "{percentiles: [50, 99.9], use_server_output_tokens: true, max_error_messages: 5}"
            ],
            "prometheus": ["null"],
            "goodput.constraints": ["{ttft: 1, tpot: 0.1, itl: 0.1, ntpot: 0.1, request_latency: 9}"],
        },
    ),
    ("{}", "storage", {"": ["null"], **{f"local_storage.{key}": values for key, values in BUCKET.items()}}),
    ("storage: {google_cloud_storage: {bucket_name: runs}}", "storage.google_cloud_storage", BUCKET),
    (
        "storage: {simple_storage_service: {bucket_name: runs}}",
        "storage.simple_storage_service",
        {
            **BUCKET,
            "endpoint_url": ["'http://127.0.0.1:1'"],
            "region_name": ["eu-west-1"],
            "addressing_style": ["auto", "virtual", "path", "null"],
        },
    ),
    (
        "load: {circuit_breakers: [b]}",
        "circuit_breakers",
        {
            "": [
                f"[{BREAKER % '{type: consecutive, threshold: 2}'}]",
                f"[{BREAKER % '{type: rate_over_window, window_sec: 5, threshold: 0.5, min_samples: 3}'}]",
            ]
        },
    ),
]


def merged(base, layer):
    if not isinstance(base, dict) or not isinstance(layer, dict):
        return copy.deepcopy(layer)
    return {**base, **{key: merged(base.get(key), value) for key, value in layer.items()}}


@pytest.mark.parametrize(("needs", "block", "keys"), GROUPS, ids=[group[1] for group in GROUPS])
def test_each_key_and_choice_is_accepted(needs, block, keys):
    refusals = {}
    for key, values in keys.items():
        for value in values:
            layer = yaml.safe_load(value)
            for name in reversed(f"{block}.{key}".strip(".").split(".")):
                layer = {name: layer}
            config = merged(merged(yaml.safe_load(BASE), yaml.safe_load(needs)), layer)
            Path("run.yaml").write_text(yaml.safe_dump(config))
            result = inferometer("validate", "-c", "run.yaml", code=None)
            # Some can have no effect beside the other keys, which is an error only in a strict run.
            if re.search("no effect|applies only when|none is sent|collects nothing", result.stderr):
                result = inferometer("validate", "-c", "run.yaml", "--no-strict", code=None)
            if result.returncode != 0:
                refusals[f"{key}: {value}"] = result.stderr
    assert refusals == {}
