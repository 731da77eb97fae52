"""Shards with no folder in common, which meet in a bucket."""

# ruff: noqa: F811
import json
from pathlib import Path

from support.buckets import bucket, gcs, moto_url, s3  # noqa: F401
from support.mock_server import mock_server
from support.program import inferometer
from support.runs import Run
from support.shards import reasons_of, shards, wait_until

SHORT = ("--input-len", 12, "--output-len", 3)


def start(team, bucket):
    for rank in range(team.count):
        team.start(rank, env=bucket.env, out=f"machine-{rank}")


def settings_for(bucket):
    return {bucket.key: {"bucket_name": bucket.name, "path": "runs/a"}, "load.shard_silence_timeout": 5}


def summary_in(objects):
    return json.loads(objects["runs/a/summary_lifecycle_metrics.json"])


def test_the_bucket_ends_up_with_the_merged_run_and_a_copy_of_it_merges_by_hand(bucket):
    with mock_server() as server, bucket.guarded():
        flags = ["--url", server.url, *SHORT, "--rate", 100, "--duration", 0.3]
        with shards(2, *flags, settings=settings_for(bucket)) as team:
            start(team, bucket)
            team.finish()
    objects = bucket.objects()
    assert summary_in(objects)["successes"]["count"] == len(server.requests) == 30
    assert summary_in(objects) == Run(Path("machine-0")).summary
    for key, content in objects.items():
        Path("copy", key).parent.mkdir(parents=True, exist_ok=True)
        Path("copy", key).write_bytes(content)
    inferometer("merge", "copy/runs/a", "--out", "by-hand")
    assert Run(Path("by-hand")).summary == summary_in(objects)


def test_the_records_of_a_dead_shard_outlive_its_machine(s3):
    def has_records_of_shard_0():
        listed = s3.admin("s3").list_objects_v2(Bucket=s3.name, Prefix="runs/a/shard-0/")
        return any(item["Key"].endswith(".000001") for item in listed.get("Contents", []))

    with mock_server() as server:
        flags = ["--url", server.url, *SHORT, "--rate", 20, "--duration", 6]
        with shards(2, *flags, settings=settings_for(s3)) as team:
            start(team, s3)
            wait_until(has_records_of_shard_0, "an upload")
            team.processes[0].kill()
            team.finish({0: -9, 1: 3})
    summary = summary_in(s3.objects())
    assert 60 < summary["successes"]["count"] < 120
    assert "shard 0" in reasons_of(summary)["shard_missing"]


def test_a_bucket_that_cannot_be_read_is_refused_at_once(s3):
    env = s3.user("s3:PutObject")
    with s3.guarded(), shards(2, "--server.type", "sim", "--rate", 5, settings=settings_for(s3)) as team:
        team.start(0, env=env)
        assert "cannot list s3://" in team.finish(1).stderr
