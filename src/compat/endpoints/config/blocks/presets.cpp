#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "base/word_list.hpp"
#include "compat/endpoints/config/blocks/blocks.hpp"
#include "config/writer.hpp"

namespace inferometer::compat::endpoints {
namespace {

Words words_in(std::string_view text) {
  Words words;
  for (const std::string_view word : items_of(text, ' ')) words.push_back(word);
  return words;
}

void check_params(Node& params, const KnownDataset& known, Findings& findings) {
  // endpoints would hand a saved key of another dataset to this one.
  std::erase_if(params.children, [](const Node& key) { return !key.written || !key.is_set(); });
  Words allowed = words_in(known.keys);
  allowed.insert(allowed.end(), {"prompt", "system", "datasets_dir", "force_regenerate"});
  for (const Node& key : params.children) {
    if (std::ranges::count(allowed, key.key) == 0)
      findings.refuse(key, fmt::format("does not apply to {}", known.name),
                      "it takes " + list_words(allowed));
  }
  for (const Node& share : params["category_sample_pct"].children) {
    if (std::ranges::count(bfcl_categories(), share.key, &BfclCategory::name) == 0)
      findings.refuse(share, "is no category of bfcl_v4", "use non_live, live or hallucination");
  }
}

}  // namespace

std::vector<Setting> preset_keys() {
  Words categories;
  Words subsets{"live_relevance"};
  for (const BfclCategory& category : bfcl_categories()) {
    categories.push_back(category.name);
    for (const std::string_view subset : words_in(category.subsets)) subsets.push_back(subset);
  }
  const auto percent = [](std::string_view key, std::string_view help) {
    return number(key, help).above(0).at_most(100);
  };
  return {
      text("prompt", "A preset's prompt, with `{column}` for a row's value."),
      text("system", "The same for its system prompt."),
      text("datasets_dir", "Where endpoints keeps the rows that it has prepared. Unset: `dataset_cache`."),
      boolean("force_regenerate", "Reads the published files in place of those."),
      integer("max_samples", "Takes only so many rows.").at_least(1),
      integer("seed", "Fixes which, and the order of `gpqa`'s choices. Unset: 0.").at_least(0),
      text("variant", "Of `gpqa` or `livecodebench`."),
      either({list_of(text("split", "Of a Shopify catalogue.").required()), text("split", "")}),
      text("revision", "Of a Shopify catalogue, on the hub."),
      text("source", "The file of `legacy_mlperf_deepseek_r1`."),
      list_of(choice("categories", "Of `bfcl_v4`. Unset: all.", std::move(categories)).required()),
      list_of(choice("subsets", "In place of those.", std::move(subsets)).required()),
      percent("sample_pct", "The percentage of each subset to take."),
      map_of(percent("category_sample_pct", "The same for each category.").required()),
      integer("subset_floor", "A subset of at most so many rows is taken whole.").at_least(0),
  };
}

bool read_preset(Node& dataset, IndexedDataPlan& rows, Findings& findings) {
  const std::size_t mark = rows.name.find("::");
  // As an argument, it has its name in the place of a path. A file is read whatever it is called.
  const bool has_path = !rows.path.empty() && rows.path != rows.name;
  const KnownDataset* known = find_known_dataset(rows.name.substr(0, mark));
  if (!known || (has_path && mark == npos)) return false;
  if (mark != npos && rows.name.substr(mark + 2) != known->preset) {
    findings.refuse(dataset["name"], fmt::format("is \"{}\", which is no preset", excerpt(rows.name, 60)),
                    fmt::format("use {}{}{}", known->name, known->preset.empty() ? "" : "::", known->preset));
  }
  Node& params = dataset.at("generate_params");
  check_params(params, *known, findings);
  rows.preset = {known, mark != npos, json::parse(to_json(params)), has_path ? rows.path : ""};
  if (!has_path) rows.path = rows.name;
  findings.drop(dataset.at("format"), "on a dataset that is known by its name");
  if (mark == npos) return true;
  warn_unread(dataset["parser"], "the preset makes the prompt", findings);
  rows.parser.clear();
  if (known->has_own_words && !params["prompt"].is_set()) {
    findings.warn(dataset["name"],
                  "has endpoints' rows in inferometer's own words, so lengths and scores differ somewhat",
                  "for a submission, give endpoints' words as generate_params.prompt and .system");
  }
  return true;
}

}  // namespace inferometer::compat::endpoints
