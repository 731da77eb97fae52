# Four long system prompts, each followed by a new question every time, to exercise a prefix cache.
server: {type: sim}
api: {type: chat, streaming: true}
data:
  type: shared_prefix
  shared_prefix:
    num_groups: 4
    num_prompts_per_group: 5
    system_prompt_len: 1000
    question_len: {type: uniform, min: 20, max: 80}
    output_len: 16
    fresh_questions: true
load:
  stages: [{rate: 20, duration: 1}]
