"""vLLM's worker, with no weights."""

import json
from hashlib import sha256
from random import Random
from typing import Any

import numpy as np
import torch
from pacer import END, FOLDER, Pacer
from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager
from vllm.v1.kv_cache_interface import AttentionSpec
from vllm.v1.outputs import ModelRunnerOutput
from vllm.v1.worker.worker_base import CompilationTimes, WorkerBase

KV_TOKENS = 400_000
BYTES_PER_TOKEN = 256


class PacedWorker(WorkerBase):
    def init_device(self) -> None:
        self.requests: dict[str, Any] = {}
        self.made: dict[str, int] = {}
        self.pacer = Pacer()

    def get_kv_cache_layer_configs(self) -> dict[str, Any]:
        spec = AttentionSpec(block_size=16, num_kv_heads=1, head_size=64, dtype=torch.float16)
        return {"layer": FullAttentionManager.layer_config(spec)}

    def get_supported_kv_cache_layouts(self) -> list[str]:
        return ["LBHNC"]

    def get_supported_tasks(self) -> tuple[str, ...]:
        return ("generate",)

    def determine_available_memory(self) -> int:
        return KV_TOKENS * BYTES_PER_TOKEN

    def compile_or_warm_up_model(self) -> CompilationTimes:
        return CompilationTimes(0.0, 0.0)

    def execute_model(self, step: Any) -> ModelRunnerOutput | None:
        self.pacer.begin_step()
        for request in step.finished_req_ids:
            self.requests.pop(request, None)
            self.made.pop(request, None)
        running = step.scheduled_cached_reqs
        computed = dict(zip(running.req_ids, running.num_computed_tokens, strict=True))
        for new in step.scheduled_new_reqs:
            computed[new.req_id] = new.num_computed_tokens
            if new.req_id not in self.made:  # Else it was preempted.
                self.requests[new.req_id], self.made[new.req_id] = new, 0
                self.pacer.admit(new.req_id, len(new.prompt_token_ids), new.num_computed_tokens)
        scheduled = step.num_scheduled_tokens
        sampled = {request: self.sample(request, computed[request] + n) for request, n in scheduled.items()}
        self.output = ModelRunnerOutput(req_ids=list(sampled), sampled_token_ids=list(sampled.values()))
        if not scheduled:
            return self.output
        self.pacer.end_step(step.total_num_scheduled_tokens)
        return None

    def sample(self, request: str, computed: int) -> list[int]:
        new, made = self.requests[request], self.made[request]
        if computed < len(new.prompt_token_ids) + made:
            return []
        self.made[request] += 1
        return [self.pacer.sample(request, made, new.sampling_params.min_tokens)]

    def sample_tokens(self, grammar_output: Any) -> ModelRunnerOutput:
        if grammar_output:
            sampled = dict(zip(self.output.req_ids, self.output.sampled_token_ids, strict=True))
            masks = zip(
                grammar_output.structured_output_request_ids, grammar_output.grammar_bitmask, strict=True
            )
            for request, mask in masks:
                if sampled[request]:
                    sampled[request][0] = self.sample_under(request, mask)
        return self.output

    def sample_under(self, request: str, mask: Any) -> int:
        """Ends if it may, and else takes any token that the mask allows. masks.jsonl logs both."""
        allowed = np.flatnonzero(np.unpackbits(mask.view(np.uint8), bitorder="little"))
        random = Random(f"{self.requests[request].sampling_params.seed} {self.made[request]}")
        token = END if END in allowed else int(random.choice(allowed))
        with (FOLDER / "masks.jsonl").open("a") as log:
            print(
                json.dumps({"request": request, "mask": sha256(mask).hexdigest(), "token": token}), file=log
            )
        return token

    def nothing(self, *args: Any, **kwargs: Any) -> None:
        """There are no weights, caches or kernels to look after."""

    load_model = initialize_from_config = set_kv_cache_layout = take_draft_token_ids = nothing
    reset_mm_cache = reset_encoder_cache = synchronize_device = notify_kv_cache_ready = nothing
    update_max_model_len = set_kv_cache_reclaimable = shutdown = nothing
