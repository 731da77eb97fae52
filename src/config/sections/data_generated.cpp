#include <utility>

#include "config/sections/sections.hpp"

namespace inferometer::config {
namespace {

Setting shared_prefix_block() {
  std::vector<Setting> keys{
      integer("num_unique_system_prompts", "Groups, each with a prefix of its own.")
          .also_spelled("num_groups")
          .at_least(1)
          .at_most(1e9)
          .defaults_to("10"),
      integer("num_users_per_system_prompt", "Prompts in a group.")
          .also_spelled("num_prompts_per_group")
          .at_least(1)
          .at_most(1e9)
          .defaults_to("10"),
      number_or_distribution("system_prompt_len", "Tokens in a group's prefix.").defaults_to("100"),
      number_or_distribution("question_len", "Tokens after the prefix.").defaults_to("50"),
      number_or_distribution("output_len", "Tokens in a reply.").defaults_to("50"),
      integer("seed", "Fixes the prompts. Unset: `load.base_seed` does."),
      distribution("question_distribution", "The older form of `question_len`."),
      distribution("output_distribution", "The older form of `output_len`."),
      boolean("fresh_questions", "Gives each request a new question, so that only the prefix is shared.")
          .defaults_to("false"),
      boolean("one_message", "On chat, puts the prefix in the user's message, and not in a system message."),
      boolean("in_order", "Sends group after group, and not shuffled."),
      number("zipf_alpha", "Draws each prompt's group, the k-th with a weight of 1 / k to this power.")
          .above(0),
      boolean("enable_multi_turn_chat", "Continues each prompt as a conversation.").defaults_to("false"),
      media_block("Media in the prefix."),
  };
  return block("shared_prefix", "Groups of prompts that start alike.", std::move(keys));
}

}  // namespace

std::vector<Setting> generated_keys() {
  return {
      text("corpus_file_path", "Text to cut prompts from. Unset: a bundled one.")
          .used_with("type", data_types_with(&DataTraits::cuts_corpus)),
      shared_prefix_block().needs("type", {"shared_prefix"}),
      media_block("Media in each request.").used_with("type", data_types_with(&DataTraits::takes_media)),
  };
}

namespace {

// The older form wins over a number, which inference-perf saves beside it.
Distribution read_length(Node& length, Node& older, Findings& findings) {
  if (older.is_set()) {
    if (length.is_map()) {
      findings.refuse(older, "and " + length.key + " are the same setting", "keep one of them");
    } else if (length.integer() != 50) {
      findings.unused_unless_saved(length, "has no effect beside " + older.key);
    }
  }
  return read_number_or_distribution(older.is_set() ? older : length, findings).value();
}

SharedPrefixPlan read_shared_prefix(Node& node, const Plan& plan, Findings& findings) {
  SharedPrefixPlan shared;
  shared.groups = static_cast<std::uint64_t>(node["num_unique_system_prompts"].integer());
  shared.prompts_per_group = static_cast<std::uint64_t>(node["num_users_per_system_prompt"].integer());
  shared.prefix_length = read_number_or_distribution(node.at("system_prompt_len"), findings).value();
  shared.question_length = read_length(node.at("question_len"), node.at("question_distribution"), findings);
  shared.output_length = read_length(node.at("output_len"), node.at("output_distribution"), findings);
  if (smallest(shared.output_length) == 0 && traits_of(plan.api.type).generates())
    findings.refuse(node, "can ask for a reply of 0 tokens", "raise output_len, or its min, to 1");
  if (node["seed"].is_set()) shared.seed = static_cast<Seed>(node["seed"].integer());
  shared.fresh_questions = node["fresh_questions"].is_true();
  shared.one_message = node["one_message"].is_true();
  shared.in_order = node["in_order"].is_true();
  shared.zipf_alpha = node["zipf_alpha"].optional_number();
  if (shared.zipf_alpha && shared.groups > 10'000'000)
    findings.refuse(node["zipf_alpha"], "takes at most 10,000,000 groups");
  shared.media = read_media(node.at("multimodal"), plan, findings);
  return shared;
}

}  // namespace

void read_generated(Node& data, Plan& plan, Findings& findings) {
  DataPlan& own = plan.data;
  own.media = read_media(data.at("multimodal"), plan, findings);
  own.generated.corpus_path = data["corpus_file_path"].text;
  if (own.type == DataType::synthetic) {
    for (std::optional<Distribution>* length : {&own.input_length, &own.output_length}) {
      if (*length) (*length)->lognormal_from_min = !own.media;
    }
  }
  if (own.type != DataType::shared_prefix) return;
  for (const char* key : {"input_distribution", "output_distribution"})
    findings.drop(data.at(key), "on shared_prefix data, whose lengths are in its own block");
  own.input_length = own.output_length = std::nullopt;
  if (data["shared_prefix"].is_set()) {
    own.generated.shared_prefix = read_shared_prefix(data.at("shared_prefix"), plan, findings);
  } else {
    findings.refuse(data["shared_prefix"], "is needed for shared_prefix data",
                    "such as {num_groups: 10, system_prompt_len: 1000}, or {} for the defaults");
  }
}

}  // namespace inferometer::config
