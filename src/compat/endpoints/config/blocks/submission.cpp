#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compat/endpoints/config/blocks/blocks.hpp"

namespace inferometer::compat::endpoints {
namespace {

struct Ruleset {
  std::string_view name, scheduler_seed, dataloader_seed;
};

// The last is the current one.
constexpr std::array rulesets{
    Ruleset{"mlperf-inference-v5.1", "18209322760996052031", "14771362308971278857"},
    Ruleset{"mlperf-inference-v6.1", "16159082839903944936", "2747215439041700203"}};

void pin(Node& seed, std::string_view value, const Ruleset& ruleset, Findings& findings) {
  if (seed.text != "42" && seed.text != value)
    findings.warn(seed, fmt::format("gives way to the seed of {}", ruleset.name));
  seed.text = value;
}

}  // namespace

Setting submission_block() {
  return block("submission_ref", "The rules of an MLPerf round.",
               {text("model", "The model, if `model_params.name` is not set.").required(),
                text("ruleset", "The round, which fixes the seeds.").required()});
}

void read_submission(Node& root, Findings& findings) {
  const Node& name = root["submission_ref.ruleset"];
  if (!name.is_set()) return;
  const auto* ruleset = name.text == "mlcommons-current"
                            ? &rulesets.back()
                            : std::ranges::find(rulesets, name.text, &Ruleset::name);
  if (ruleset == rulesets.end()) {
    Words known(rulesets.size());
    std::ranges::transform(rulesets, known.begin(), &Ruleset::name);
    if (root["type"].text == "submission") {
      findings.refuse(name, "is not a known ruleset", "use " + list_words(known));
    } else {
      findings.warn(name, "is not a known ruleset, so it fixes no seed", "use " + list_words(known));
    }
    return;
  }
  Node& runtime = root.at("settings").at("runtime");
  pin(runtime.at("scheduler_random_seed"), ruleset->scheduler_seed, *ruleset, findings);
  pin(runtime.at("dataloader_random_seed"), ruleset->dataloader_seed, *ruleset, findings);
  pin(root.at("settings").at("warmup").at("warmup_random_seed"), ruleset->dataloader_seed, *ruleset,
      findings);
}

}  // namespace inferometer::compat::endpoints
