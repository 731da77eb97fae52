#include <utility>

#include "config/sections/sections.hpp"

namespace inferometer::config {
namespace {

Setting length(std::string_view key, std::string_view help) {
  return either({integer(key, help).at_least(0), distribution(key, help)});
}

Setting shared_prefix_block() {
  std::vector<Setting> keys{
      integer("num_unique_system_prompts", "Groups.")
          .also_spelled("num_groups")
          .at_least(1)
          .defaults_to("10"),
      integer("num_users_per_system_prompt", "Prompts in a group.")
          .also_spelled("num_prompts_per_group")
          .at_least(1)
          .defaults_to("10"),
      length("system_prompt_len", "Tokens in a group's prefix.").defaults_to("100"),
      length("question_len", "Tokens after the prefix.").defaults_to("50"),
      length("output_len", "Tokens in a reply.").defaults_to("50"),
      integer("seed", "Fixes the prompts."),
      distribution("question_distribution", "The older form of `question_len`."),
      distribution("output_distribution", "The older form of `output_len`."),
      boolean("enable_multi_turn_chat", "Continues each prompt as a conversation.").defaults_to("false"),
      media_block("Media in the prefix."),
  };
  return block("shared_prefix", "Groups of prompts that start alike.", std::move(keys));
}

}  // namespace

std::vector<Setting> generated_keys() {
  return {
      text("corpus_file_path", "Text to cut prompts from.")
          .used_with("type", {"synthetic", "weka_trace_replay"})
          .unbuilt(),
      shared_prefix_block().needs("type", {"shared_prefix"}).unbuilt(),
      media_block("Media in each request.").used_with("type", {"synthetic", "shared_prefix"}).unbuilt(),
  };
}

void read_generated(Node& /*data*/, Plan& /*plan*/, Findings& /*findings*/) {}

}  // namespace inferometer::config
