"""Stands in for a kubelet: runs a Pod's containers under bubblewrap, with its mounts, user and variables."""

import base64
import os
import re
import subprocess

from support.cloud import CLOUD_VARIABLES
from support.kubernetes import PROGRAMS
from support.program import BINARY
from support.runs import OFFLINE

# What each container's image would hold.
_IMAGE = [
    *("--ro-bind", "/usr", "/usr"),
    *(word for name in ("bin", "lib", "lib64") for word in ("--ro-bind-try", f"/{name}", f"/{name}")),
    *("--ro-bind", "/etc/ssl/certs", "/etc/ssl/certs"),
    *("--ro-bind", PROGRAMS.parent, PROGRAMS.parent),
    *("--ro-bind", BINARY, "/image/inferometer"),
    *("--proc", "/proc", "--dev", "/dev"),
]


def expand(text, variables):
    """As Kubernetes does in commands and variables: $(NAME) if it is known, and $$ for $."""
    return re.sub(r"\$\$|\$\(([^)]*)\)", lambda m: "$" if m[0] == "$$" else variables.get(m[1], m[0]), text)


class Pod:
    def __init__(self, cluster, manifest, node):
        """`node` is a folder. Each claim is the folder of its name there."""
        self.cluster, self.metadata, self.spec = cluster, manifest["metadata"], manifest["spec"]
        self.namespace = f"/api/v1/namespaces/{self.metadata['namespace']}"
        self.path = f"{self.namespace}/pods/{self.metadata['name']}"
        self.node, self.folder = node, node / self.metadata["name"]
        self.volumes = {volume["name"]: self._volume(volume) for volume in self.spec["volumes"]}
        self.process = None

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def start(self):
        self._report("Running")
        for container in self.spec.get("initContainers", []):
            self._spawn(container)
            assert self.process.wait(120) == 0, self.log
        (container,) = self.spec["containers"]
        self._spawn(container)

    def finish(self):
        """Waits for the container, tells the cluster how it ended, and returns its exit code."""
        code = self.process.wait(180)
        self._report("Failed" if code else "Succeeded")
        return code

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def _report(self, phase):
        self.cluster.must("PATCH", f"{self.path}/status", {"status": {"phase": phase}})

    def _secret(self, name, key):
        return base64.b64decode(self.cluster.must("GET", f"{self.namespace}/secrets/{name}")["data"][key])

    def _volume(self, volume):
        claim = volume.get("persistentVolumeClaim")
        folder = self.node / claim["claimName"] if claim else self.folder / volume["name"]
        folder.mkdir(parents=True, exist_ok=True)
        if secret := volume.get("secret"):
            for item in secret["items"]:
                (folder / item["path"]).write_bytes(self._secret(secret["secretName"], item["key"]))
        else:
            assert claim or "emptyDir" in volume
        return folder

    def _variables(self, container):
        variables = {}
        for source in container.get("envFrom", []):
            name = source["secretRef"]["name"]
            keys = self.cluster.must("GET", f"{self.namespace}/secrets/{name}")["data"]
            variables |= {key: self._secret(name, key).decode() for key in keys}
        for entry in container["env"]:
            source = entry.get("valueFrom", {})
            if "secretKeyRef" in source:
                value = self._secret(**source["secretKeyRef"]).decode()
            elif "fieldRef" in source:
                field, key = re.fullmatch(
                    r"metadata\.(\w+)\['(.*)'\]", source["fieldRef"]["fieldPath"]
                ).groups()
                value = self.metadata[field][key]
            else:
                value = expand(entry["value"], variables)
            variables[entry["name"]] = value
        return variables

    def _spawn(self, container):
        variables, user = self._variables(container), self.spec["securityContext"]
        command = [
            "/usr/bin/bwrap",
            "--die-with-parent",
            "--unshare-user",
            "--unshare-pid",
            "--as-pid-1",
            *_IMAGE,
        ]
        command += ["--uid", user["runAsUser"], "--gid", user["runAsGroup"], "--cap-drop", "ALL"]
        for mount in container["volumeMounts"]:
            how = "--ro-bind" if mount.get("readOnly") else "--bind"
            command += [how, self.volumes[mount["name"]], mount["mountPath"]]
        if container["securityContext"]["readOnlyRootFilesystem"]:
            command += ["--remount-ro", "/"]
        command += ["--chdir", container.get("workingDir", "/"), "--"]
        command += [expand(word, variables) for word in container["command"] + container.get("args", [])]
        # These keep every look-up of credentials on the tests' own stand-in.
        stand_ins = {name: value for name, value in os.environ.items() if name.startswith(CLOUD_VARIABLES)}
        env = {"PATH": f"/image:{PROGRAMS}:/usr/bin", **stand_ins, **OFFLINE, **variables}
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(list(map(str, command)), env=env, stdout=log, stderr=log)
