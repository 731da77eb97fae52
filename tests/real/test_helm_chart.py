"""The chart, rendered by Helm, judged by kube-apiserver and supervised by Kubernetes' own Job controller."""

# ruff: noqa: F811
import base64
import json
import re
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from support.buckets import bucket, gcs, moto_url, s3  # noqa: F401
from support.cluster_runs import (
    SIM_FLAGS,
    assert_lost_shard,
    assert_same_as_one_process,
    small_config,
)
from support.daemons import wait_for
from support.kubelet import Pod
from support.kubernetes import control_plane
from support.mock_server import mock_server
from support.program import ROOT, inferometer
from support.runs import Run
from support.sim import simulator

CHART = ROOT / "deploy/helm"
SERVER = {"server": {"base_url": "http://vllm:8000"}}
CLAIM = {"persistentVolumeClaim": {"claimName": "reports"}}
AWKWARD = 'it\'s "$(HOME)" $$ {{ .Release.Name }} #: <é😀>'
COLLECTIONS = {"Job": "/apis/batch/v1/namespaces/{}/jobs", "Secret": "/api/v1/namespaces/{}/secrets"}

ACCEPTED = {
    "least": {"config": SERVER},
    "example": yaml.safe_load((ROOT / "deploy/helm-values.yaml").read_text()),
    "inference-perf's": {
        "job": {
            "image": {"repository": "registry.example.com/inferometer", "tag": "1.10"},
            "serviceAccountName": "default",
            "nodeSelector": {"pool": "true"},
            "resources": {"limits": {"cpu": 2, "memory": "8Gi"}},
        },
        "logLevel": "DEBUG",
        "gcsPath": "gs://data/a.json",
        "s3Path": "data/b.json",
        "token": {"hfToken": "", "hfSecret": {"name": "", "key": ""}},
        "nameOverride": "bench",
        "config": {
            **SERVER,
            "data": {"path": "/gcsDataset/gcs-dataset.json"},
            "metrics": {"prometheus": {"url": "http://prometheus:9090"}},
        },
    },
    "all of ours": {
        "shards": 256,
        "fullnameOverride": "a.long-name" * 9,
        "reportsVolume": {"nfs": {"server": "files", "path": "/reports"}},
        "token": {"apiKeySecret": {"name": "server", "key": "key"}},
        "job": {
            "image": {"pullPolicy": "Always"},
            "activeDeadlineSeconds": 2_000_000,
            "imagePullSecrets": [{"name": "registry"}],
            "tolerations": [{"operator": "Exists"}],
            "affinity": {"podAntiAffinity": {}},
            "env": [{"name": "NOTE", "value": AWKWARD}],
            "envFrom": [{"secretRef": {"name": "cloud"}}],
            "volumes": [{"name": "tls", "secret": {"secretName": "tls"}}],
            "volumeMounts": [{"name": "tls", "mountPath": "/tls"}],
            "podLabels": {"team": "1"},
            "podAnnotations": {"note": f"{AWKWARD}\n---\nkind: Pod"},
        },
        "config": {**SERVER, "storage": {"local_storage": {"path": "/workspace/run-{timestamp}"}}},
    },
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("cluster")) as running:
        yield running


class Release:
    """Of the chart, in a namespace of its own."""

    def __init__(self, cluster, stack):
        self.cluster, self.stack, self.namespace = cluster, stack, cluster.new_namespace()
        self.node = Path("node").resolve()

    def helm(self, verb, values, *flags):
        text = values if isinstance(values, str) else json.dumps(values, ensure_ascii=False)
        Path("values.yaml").write_text(text)
        return self.cluster.helm(verb, "run", CHART, "-n", self.namespace, "-f", "values.yaml", *flags)

    def render(self, values, *flags):
        result = self.helm("template", values, *flags)
        assert result.returncode == 0, result.stderr
        return {manifest["kind"]: manifest for manifest in yaml.safe_load_all(result.stdout)}

    def submit(self, manifest):
        path = COLLECTIONS[manifest["kind"]].format(self.namespace)
        return self.cluster.call("POST", f"{path}?fieldValidation=Strict&dryRun=All", manifest)

    def add_secret(self, name, **keys):
        path = COLLECTIONS["Secret"].format(self.namespace)
        self.cluster.must("POST", path, {"metadata": {"name": name}, "stringData": keys})

    def jobs(self):
        return self.cluster.must("GET", COLLECTIONS["Job"].format(self.namespace))["items"]

    def pod_manifests(self):
        pods = self.cluster.must("GET", f"/api/v1/namespaces/{self.namespace}/pods")["items"]
        return sorted(pods, key=lambda pod: pod["metadata"]["name"])

    def start(self, values, *flags):
        """Installs the chart, and starts the pods that the Job controller makes of it."""
        result = self.helm("install", values, *flags)
        assert result.returncode == 0, result.stderr
        wait_for(lambda: len(self.pod_manifests()) == values.get("shards", 1), "the Job's pods")
        pods = [Pod(self.cluster, manifest, self.node) for manifest in self.pod_manifests()]
        for pod in pods:
            self.stack.callback(pod.kill)
            pod.start()
        return pods

    def status(self):
        return self.jobs()[0]["status"]

    def ending(self):
        def ended():
            return {entry["type"] for entry in self.status().get("conditions", [])} & {"Complete", "Failed"}

        return wait_for(ended, "the Job's end").pop()

    def complete(self, values, *flags):
        pods = self.start(values, *flags)
        for pod in pods:
            assert pod.finish() == 0, pod.log
        assert self.ending() == "Complete"
        return pods


@pytest.fixture
def release(cluster):
    with ExitStack() as stack:
        yield Release(cluster, stack)


@pytest.fixture
def sim():
    with simulator(*SIM_FLAGS) as running:
        yield running


def config_in(manifests):
    return base64.b64decode(manifests["Secret"]["data"]["config.yaml"])


def test_the_chart_passes_lint_and_has_the_programs_version(cluster):
    result = cluster.helm("lint", "--strict", CHART, "-f", ROOT / "deploy/helm-values.yaml")
    assert result.returncode == 0, result.stdout
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["appVersion"] in inferometer("--version").stdout.split()


@pytest.mark.parametrize("name", ACCEPTED)
def test_the_api_server_accepts_the_manifests_and_the_program_their_config(release, name):
    manifests = release.render(ACCEPTED[name])
    assert set(manifests) == {"Job", "Secret"}
    for manifest in manifests.values():
        status, reply = release.submit(manifest)
        assert status == 201, reply
    Path("config.yaml").write_bytes(config_in(manifests))
    inferometer("validate", "-c", "config.yaml")


@pytest.mark.parametrize(
    ("job", "status", "message"),
    [
        ({"resources": {"request": {"cpu": 1}}}, 400, "unknown field"),
        ({"volumeMounts": [{"name": "absent", "mountPath": "/absent"}]}, 422, "absent"),
    ],
)
def test_the_api_server_rejects_a_broken_job(release, job, status, message):
    actual, reply = release.submit(release.render({"config": SERVER, "job": job})["Job"])
    assert actual == status
    assert message in reply["message"]


def test_values_for_kubernetes_reach_the_pod_unchanged(release):
    values = ACCEPTED["all of ours"]["job"]
    template = release.render(ACCEPTED["all of ours"])["Job"]["spec"]["template"]
    pod, (container,) = template["spec"], template["spec"]["containers"]
    assert template["metadata"]["annotations"] == values["podAnnotations"]
    assert template["metadata"]["labels"]["team"] == "1"
    for key in ("imagePullSecrets", "tolerations", "affinity", "volumes"):
        assert pod[key] == values[key] or values[key][0] in pod[key]
    for key in ("env", "envFrom", "volumeMounts"):
        assert values[key][0] in container[key]


def test_a_partial_config_means_what_it_does_in_inference_perfs_chart(release):
    config = json.loads(config_in(release.render(ACCEPTED["inference-perf's"])))
    assert config["data"]["type"] == "shareGPT"
    assert config["load"] == {"stages": [{"rate": 1, "duration": 30}]}
    assert config["metrics"]["type"] == "prometheus"


@pytest.mark.parametrize(
    "config",
    [
        yaml.safe_load((ROOT / "examples/mix.yaml").read_text()),
        {**SERVER, "accuracy": {"datasets": [{"path": "quiz.csv"}]}},
    ],
    ids=["mix", "only accuracy"],
)
def test_a_config_that_needs_no_defaults_gets_none(release, config):
    assert json.loads(config_in(release.render({"config": config}))) == config


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"shards": 2}, "nowhere to meet"),
        ({"shards": 2, "reportsVolume": {"emptyDir": {}}}, "nowhere to meet"),
        (
            {"shards": 2, "config": {**SERVER, "storage": {"local_storage": {"path": "/a"}}}},
            "nowhere to meet",
        ),
        ({"shards": 2, "config": {**SERVER, "storage": {"google_cloud_storage": None}}}, "nowhere to meet"),
        ({"shards": 2, "reportsVolume": CLAIM, "config": {**SERVER, "storage": None}}, "nowhere to meet"),
        ({"shards": 0}, "shards"),
        ({"shards": 257, "reportsVolume": CLAIM}, "256"),
        ({"shards": "3"}, "shards"),
        ({"shard": 3}, "'shard' not allowed"),
        ({"job": {"memory": "8G"}}, "'memory' not allowed"),
        (
            {"job": {"image": {"repository": "quay.io/inference-perf/inference-perf"}}},
            "inference-perf's image",
        ),
        ({"job": {"image": {"repository": "a@sha256:0", "tag": "v1"}}}, "has a digest"),
        ({"config": {**SERVER, "storage": {"local_storage": {"path": "/scratch"}}}}, "another path"),
        ({"logLevel": "LOUD"}, "logLevel"),
        ({"s3Path": "gs://data/a.json"}, "s3Path"),
        ({"token": {"hfSecret": {"name": "hub"}}}, "token.hfSecret needs both"),
        ({"config": None}, "base_url is missing"),
        ({"config": "- a list"}, "not a YAML block"),
        ({"config": {**SERVER, "load": {"base_seed": 2**53 + 1}}}, "Helm rounds it"),
        ({"config": {**SERVER, "storage": {"local_storage": {"path": "../a"}}}}, "a volume can hold"),
        ("config: {server: {type: sim}, api: {extra_body: {n: 2}}}", "put it in quotes"),
    ],
)
def test_values_that_cannot_work_are_refused(release, values, message):
    result = release.helm("template", values if isinstance(values, str) else {"config": SERVER, **values})
    assert result.returncode != 0
    assert message in result.stderr


def test_an_image_with_a_digest_gets_no_tag(release):
    job = release.render({"config": SERVER, "job": {"image": {"repository": "a@sha256:0"}}})["Job"]
    assert job["spec"]["template"]["spec"]["containers"][0]["image"] == "a@sha256:0"


def test_a_cluster_that_would_restart_a_shard_is_refused(release):
    assert "kubeVersion" in release.helm("template", {"config": SERVER}, "--kube-version", "1.28.0").stderr


@pytest.mark.parametrize("token", [{"hfToken": "hidden-1"}, {"token": {"hfToken": "hidden-1"}}])
def test_secrets_are_only_in_the_secret(release, token):
    config = {"server": {"base_url": "http://a:hidden-2@vllm"}, "api": {"headers": {"X-Key": "hidden-3"}}}
    manifests = release.render({**token, "config": config})
    assert "hidden" not in json.dumps(manifests["Job"])
    assert base64.b64decode(manifests["Secret"]["data"]["hf-token"]) == b"hidden-1"
    env = manifests["Job"]["spec"]["template"]["spec"]["containers"][0]["env"]
    source = {"secretKeyRef": {"name": manifests["Secret"]["metadata"]["name"], "key": "hf-token"}}
    assert {"name": "HF_TOKEN", "valueFrom": source} in env


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_file_is_passed_on_byte_for_byte(release, encoding):
    text = f"server: {{type: sim}}\r\nload: {{base_seed: {2**53 + 1}}} # {AWKWARD}\r\n".encode(encoding)
    Path("run.yaml").write_bytes(text)
    assert config_in(release.render({}, "--set-file", "config=run.yaml")) == text


def test_an_upgrade_starts_a_new_job(release):
    assert "will be lost" in release.helm("install", {"config": SERVER}).stdout
    result = release.helm("upgrade", {"config": SERVER, "shards": 2, "reportsVolume": CLAIM})
    assert "job-name=run-inferometer-2" in result.stdout, result.stderr
    assert "will be lost" not in result.stdout
    assert [job["metadata"]["name"] for job in release.jobs()] == ["run-inferometer-2"]


def test_one_pod_fetches_its_dataset_and_sends_its_key_and_text_unchanged(release, s3):
    release.add_secret("store", **s3.env)
    s3.admin("s3").put_object(Bucket=s3.name, Key=AWKWARD, Body=b'{"prompt": "From the bucket"}')
    release.add_secret("server", key="-hidden$(HOME)")
    body = {"note": AWKWARD, "large": 12_000_000, "yes": "no", "max_tokens": None}
    with mock_server() as server:
        config = {
            "server": {"base_url": server.url},
            "api": {"streaming": True, "extra_body": body},
            "data": {"type": "file", "path": "/s3Dataset/s3-dataset.json"},
            "load": {"cache": "keep", "stages": [{"rate": 1, "num_requests": 1}]},
            "storage": {"local_storage": {"path": "/tmp/run-{timestamp}"}},
        }
        values = {
            "config": config,
            "s3Path": f"{s3.name}/{AWKWARD}",
            "token": {"apiKeySecret": {"name": "server", "key": "key"}},
            "job": {"envFrom": [{"secretRef": {"name": "store"}}]},
            "reportsVolume": CLAIM,
        }
        (pod,) = release.complete(values)
    (request,) = server.requests
    assert request.headers["authorization"] == "Bearer -hidden$(HOME)"
    assert request.body["prompt"] == "From the bucket"
    assert {key: request.body.get(key) for key in body} == body
    assert "max_tokens" not in request.body
    (folder,) = (release.node / "reports").glob("run-*")
    assert Run(folder).summary["successes"]["count"] == 1
    assert (
        "hidden" not in pod.log + json.dumps(release.pod_manifests()) + (folder / "config.yaml").read_text()
    )


def test_three_pods_meet_in_a_volume(release, sim):
    config = {**small_config(sim.url), "storage": {"local_storage": {"path": AWKWARD}}}
    release.complete({"shards": 3, "reportsVolume": CLAIM, "config": config})
    folder = release.node / "reports" / AWKWARD
    assert [len(Run(folder / f"shard-{shard}").records) for shard in range(3)] == [20, 20, 20]
    assert_same_as_one_process(sim, Run(folder).summary)


def test_three_pods_meet_in_a_bucket(release, sim, bucket):
    release.add_secret("store", **bucket.env)
    config = {**small_config(sim.url), "storage": {bucket.key.split(".")[1]: {"bucket_name": bucket.name}}}
    Path("run.yaml").write_text(yaml.safe_dump(config))
    values = {"shards": 3, "job": {"envFrom": [{"secretRef": {"name": "store"}}]}}
    release.complete(values, "--set-file", "config=run.yaml")
    merged = r"reports-[\d-]+/summary_lifecycle_metrics.json"
    (summary,) = (content for key, content in bucket.objects().items() if re.fullmatch(merged, key))
    assert_same_as_one_process(sim, json.loads(summary))


def test_a_failed_pod_is_not_retried_and_the_others_report(release, sim):
    pods = release.start(
        {
            "shards": 3,
            "reportsVolume": CLAIM,
            "config": small_config(sim.url, seconds=4, shard_silence_timeout=5),
        }
    )
    sim.log(at_least=10)
    pods[1].kill()
    pods[1].finish()
    wait_for(lambda: release.status().get("failedIndexes") == "1", "the controller to see the failure")
    assert release.status()["active"] == 2
    assert "conditions" not in release.status()
    assert [pod["metadata"].get("deletionTimestamp") for pod in release.pod_manifests()] == [None] * 3

    assert [pods[0].finish(), pods[2].finish()] == [3, 3]
    assert release.ending() == "Failed"
    (folder,) = (release.node / "reports").iterdir()
    assert_lost_shard(Run(folder).summary, 1)
