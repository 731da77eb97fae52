"""SGLang's plug-in. It leaves out the forward pass, and the kernels that have no build for a CPU on PyPI."""

from typing import Any

from pacer import Pacer

pacer = Pacer()


def forward(worker: Any, batch: Any, *args: Any, **kwargs: Any) -> Any:
    import torch
    from sglang.srt.layers.logits_processor import LogitsProcessorOutput
    from sglang.srt.managers.utils import GenerationBatchResult

    pacer.begin_step()
    is_prefill = batch.forward_mode.is_extend()
    tokens = []
    for request in batch.reqs:
        if not hasattr(request, "is_paced"):
            request.is_paced = True
            pacer.admit(request.rid, len(request.origin_input_ids), request.prefix_len, request.lora_id)
        is_ready = not is_prefill or request.extend_is_final
        tokens.append(pacer.sample(request.rid, len(request.output_ids)) if is_ready else 0)
    pacer.end_step(batch.extend_num_tokens if is_prefill else len(tokens))
    return GenerationBatchResult(
        logits_output=LogitsProcessorOutput(next_token_logits=None),
        next_token_ids=torch.tensor(tokens),
        can_run_cuda_graph=False,
    )


def register() -> None:
    from sglang.srt.plugins.hook_registry import HookRegistry, HookType

    target = "sglang.srt.managers.tp_worker.TpModelWorker.forward_batch_generation"
    HookRegistry.register(target, forward, HookType.REPLACE)
    # This hands an adapter's weights to the layers, in memory that only a GPU's driver gives.
    HookRegistry.register(
        "sglang.srt.lora.lora_manager.LoRAManager.update_lora_info", lambda _: None, HookType.REPLACE
    )
