"""Runs Dynamo's front end over its own mock engine on loopback. They find each other through a folder."""

from contextlib import contextmanager

from support.servers import MODEL, free_port, installed, scratch_folder, serving, tokenizer_folder

CONTEXT = 4096
PLANES = ("TCP_RPC", "TCP_RESPONSE_STREAM", "SYSTEM")


@contextmanager
def dynamo_server(*flags):
    """Yields the front end's URL. `flags` go to the engine."""
    port, python = free_port(), installed("dynamo/bin/python")
    url = f"http://127.0.0.1:{port}"
    front = [python, "-m", "dynamo.frontend", "--http-host", "127.0.0.1", "--http-port", port]
    engine = [python, "-m", "dynamo.mocker", "--model-path", tokenizer_folder(), "--model-name", MODEL]
    engine += ["--max-model-len", CONTEXT, *flags]
    # Without NATS, the engine would publish its events on every address.
    nats_port, health_port = free_port(), free_port()
    nats = ["nats-server", "--addr", "127.0.0.1", "--port", nats_port, "--http_port", health_port]
    with scratch_folder() as folder:
        environment = {f"DYN_{plane}_HOST": "127.0.0.1" for plane in PLANES}
        environment |= {"DYN_DISCOVERY_BACKEND": "file", "DYN_FILE_KV": folder / "store", "HOME": folder}
        environment |= {"DYN_EVENT_PLANE": "nats", "NATS_SERVER": f"nats://127.0.0.1:{nats_port}"}
        with (
            serving(nats, f"http://127.0.0.1:{health_port}/varz"),
            serving(front, url + "/live", environment),
            serving(engine, f"{url}/v1/models/{MODEL}", environment),
        ):
            yield url
