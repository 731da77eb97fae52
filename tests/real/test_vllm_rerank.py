"""Our rerank requests, as vLLM's own request class reads them."""

import subprocess

from support.program import inferometer
from support.servers import installed

READER = """
import json, sys
from vllm.entrypoints.pooling.scoring.protocol import RerankRequest

request = RerankRequest(**json.load(sys.stdin)["body"])
print(len(request.documents), bool(request.cache_salt), request.model_extra)
"""


def test_vllm_knows_every_field_of_a_rerank_request():
    line = inferometer("plan", "--server.type", "sim", "--api.type", "rerank", "--requests", 1).stdout
    command = [installed("vllm/bin/python"), "-c", READER]
    result = subprocess.run(command, input=line, stdout=subprocess.PIPE, text=True, check=True)
    assert result.stdout.splitlines()[-1] == "8 True {}"
