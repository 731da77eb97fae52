"""Runs what people put in front of an engine, on loopback. Each yields its URL."""

import json
from contextlib import contextmanager

from support.servers import MODEL, free_port, installed, scratch_folder, serving

KEY = "sk-gateway-7c1f90ab"
# Without these, LiteLLM downloads tables at its start.
LOCAL_TABLES = (
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
)


@contextmanager
def vllm_router(*workers):
    port = free_port()
    command = [installed("gateways/bin/vllm-router"), "--host", "127.0.0.1", "--port", port]
    command += ["--prometheus-host", "127.0.0.1", "--prometheus-port", free_port()]
    command += ["--policy", "round_robin", "--worker-urls", *workers]
    with serving(command, f"http://127.0.0.1:{port}/v1/models"):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def litellm(engine, callback="", **models):
    """Wants KEY. Serves `engine` under each name of `models`, whose value is that model's own settings.

    `callback` is the source of a module whose `logger` is told of each request.
    """
    port = free_port()
    target = {"model": f"hosted_vllm/{MODEL}", "api_base": f"{engine}/v1"}
    config = {
        "model_list": [{"model_name": name, "litellm_params": target | own} for name, own in models.items()],
        "router_settings": {"num_retries": 0, "optional_pre_call_checks": ["enforce_model_rate_limits"]},
        "general_settings": {"master_key": KEY},
    }
    with scratch_folder() as folder:
        if callback:
            (folder / "callback.py").write_text(callback)
            config["litellm_settings"] = {"callbacks": "callback.logger"}
        (folder / "config.yaml").write_text(json.dumps(config))
        command = [installed("gateways/bin/litellm"), "--config", folder / "config.yaml"]
        command += ["--host", "127.0.0.1", "--port", port]
        environment = {f"LITELLM_LOCAL_{table}": "True" for table in LOCAL_TABLES} | {"HOME": folder}
        with serving(command, f"http://127.0.0.1:{port}/health/liveliness", environment):
            yield f"http://127.0.0.1:{port}"


@contextmanager
def nginx(engine, directives="", tls=None, in_http=""):
    """`directives` say how requests are passed on. `tls` is the paths of a certificate and its key."""
    port, health_port = free_port(), free_port()
    listen = f"listen 127.0.0.1:{port}"
    listen += f" ssl; ssl_certificate {tls[0]}; ssl_certificate_key {tls[1]};" if tls else ";"
    with scratch_folder() as folder:
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
              access_log off; {in_http} {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
              server {{ listen 127.0.0.1:{health_port}; return 200; }}
              server {{ {listen} location / {{ proxy_pass {engine}; {directives} }} }}
            }}""")
        command = ["nginx", "-p", folder, "-c", folder / "nginx.conf", "-e", "stderr"]
        with serving(command, f"http://127.0.0.1:{health_port}"):
            yield f"{'https' if tls else 'http'}://127.0.0.1:{port}"
