"""Run by vLLM's Python: makes prompts with the steps of its chat route, for any template.

Standard input has the JSON of {"tokenizer": FOLDER, "templates": [...], "requests": [...]}. The file named as
the argument gets a list for each template, of each request's prompt, or null where it is refused.
"""

import copy
import json
import logging
import sys
from pathlib import Path
from types import SimpleNamespace

from transformers import AutoTokenizer
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.exceptions import VLLMValidationError
from vllm.renderers import hf
from vllm.renderers.chat_utils.chat_message import parse_chat_messages

TEXT_MODEL = SimpleNamespace(
    multimodal_config=None,
    enable_prompt_embeds=False,
    allowed_local_media_path="",
    allowed_media_domains=None,
    is_multimodal_model=False,
)


def prompt_of(tokenizer, template, body):
    request = ChatCompletionRequest(**copy.deepcopy(body))
    form = hf._detect_content_format(template, default="string")
    conversation, _, _ = parse_chat_messages(request.messages, TEXT_MODEL, form)
    tools = request.tools and [tool.model_dump() for tool in request.tools]
    params = request.build_chat_params(template, "auto").with_defaults({"tools": tools, "tokenize": False})
    variables = params.get_apply_chat_template_kwargs()
    try:
        return hf.safe_apply_chat_template(TEXT_MODEL, tokenizer, conversation, **variables)
    except VLLMValidationError:
        return None


if __name__ == "__main__":
    logging.disable(logging.ERROR)
    job = json.load(sys.stdin)
    tokenizer = AutoTokenizer.from_pretrained(job["tokenizer"])
    prompts = [[prompt_of(tokenizer, text, body) for body in job["requests"]] for text in job["templates"]]
    Path(sys.argv[1]).write_text(json.dumps(prompts))
