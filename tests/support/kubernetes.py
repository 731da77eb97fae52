"""A real Kubernetes control plane on loopback, with no nodes, and Helm pointed at it alone."""

import json
import os
import secrets
import ssl
import subprocess
import urllib.error
import urllib.request
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support.daemons import daemon, wait_for
from support.servers import free_port

PROGRAMS = Path(os.environ["INFEROMETER_DEV_CACHE"]) / "kubernetes/bin"


class Cluster:
    def __init__(self, folder):
        self.folder, self.port, self.token = folder, free_port(), secrets.token_hex()
        self.url = f"https://127.0.0.1:{self.port}"
        self.certificate, self.kubeconfig = folder / "tls.crt", folder / "kubeconfig"
        self.env = {"PATH": os.defpath, "HOME": str(folder), "KUBECONFIG": str(self.kubeconfig)}

    def call(self, method, path, body=None):
        """Returns the status and the reply."""
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
        request = urllib.request.Request(
            self.url + path, body and json.dumps(body).encode(), headers, method=method
        )
        tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self.certificate))
        try:
            reply = urllib.request.build_opener(urllib.request.ProxyHandler({}), tls).open(
                request, timeout=60
            )
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            return reply.status, json.load(reply)

    def must(self, method, path, body=None):
        status, reply = self.call(method, path, body)
        assert status < 300, reply
        return reply

    def helm(self, *arguments):
        command = [PROGRAMS / "helm", *map(str, arguments)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=180, check=False)

    def new_namespace(self):
        """One that admits only pods that meet the strictest Pod Security Standard."""
        metadata = {"generateName": "test-", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
        name = self.must("POST", "/api/v1/namespaces", {"metadata": metadata})["metadata"]["name"]
        self.must("POST", f"/api/v1/namespaces/{name}/serviceaccounts", {"metadata": {"name": "default"}})
        return name

    def is_ready(self):
        try:
            return self.call("GET", "/api/v1/namespaces/default")[0] == 200
        except OSError:
            return False


def _write_credentials(cluster):
    key = cluster.folder / "tls.key"
    openssl = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*openssl.split(), "-keyout", key, "-out", cluster.certificate], capture_output=True, check=True
    )
    (cluster.folder / "tokens.csv").write_text(f"{cluster.token},test,test,system:masters\n")
    server = {"server": cluster.url, "certificate-authority": str(cluster.certificate)}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": cluster.token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    cluster.kubeconfig.touch(0o600)
    cluster.kubeconfig.write_text(json.dumps(config))


@contextmanager
def control_plane(folder):
    """Yields a Cluster of etcd, kube-apiserver and the Job controller."""
    cluster = Cluster(folder)
    _write_credentials(cluster)
    etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    with ExitStack() as stack:

        def start(program, flags):
            command = [PROGRAMS / program, *(f"--{name}={value}" for name, value in flags.items())]
            return stack.enter_context(
                daemon(command, folder / f"{program}.log", env=cluster.env, cwd=folder)
            )

        start(
            "etcd",
            {
                "listen-client-urls": etcd,
                "advertise-client-urls": etcd,
                "listen-peer-urls": peer,
                "initial-advertise-peer-urls": peer,
                "initial-cluster": f"default={peer}",
            },
        )
        server = start(
            "kube-apiserver",
            {
                "etcd-servers": etcd,
                "bind-address": "127.0.0.1",
                "advertise-address": "127.0.0.1",
                "endpoint-reconciler-type": "none",
                "secure-port": cluster.port,
                "tls-cert-file": "tls.crt",
                "tls-private-key-file": "tls.key",
                "token-auth-file": "tokens.csv",
                "anonymous-auth": "false",
                "authorization-mode": "RBAC",
                "service-account-issuer": cluster.url,
                "service-account-key-file": "tls.key",
                "service-account-signing-key-file": "tls.key",
                "service-cluster-ip-range": "192.0.2.0/24",
            },
        )
        wait_for(lambda: server.poll() is not None or cluster.is_ready(), "kube-apiserver")
        assert server.poll() is None
        start(
            "kube-controller-manager",
            {
                "kubeconfig": cluster.kubeconfig,
                "controllers": "job",
                "leader-elect": "false",
                "secure-port": 0,
            },
        )
        yield cluster
