#include "shards/facts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "config/writer.hpp"
#include "config/yaml_reader.hpp"

namespace inferometer::shards {
namespace {

constexpr auto own_settings = name_list("storage", "load.num_workers", "load.shard_join_timeout",
                                        "load.shard_silence_timeout", "server.wait", "report.log_blocks");

void flatten(const config::Node& node, const std::string& path, std::vector<records::Fact>& facts) {
  if (!node.is_set() || std::ranges::count(own_settings, path) > 0) return;
  if (node.is_scalar()) facts.push_back({path, config::to_json(node)});
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    const config::Node& child = node.children[i];
    flatten(child, node.is_map() ? config::join_path(path, child.key) : fmt::format("{}[{}]", path, i),
            facts);
  }
}

}  // namespace

std::vector<records::Fact> facts_of_config(std::string_view saved_yaml) {
  config::Findings ignored;
  std::vector<records::Fact> facts;
  flatten(config::read_yaml(saved_yaml, {.source = "the saved config"}, ignored), "", facts);
  return facts;
}

std::string describe_difference(const records::Presence& a, const records::Presence& b) {
  struct Values {
    std::string_view of_a = "unset", of_b = "unset";
  };
  std::map<std::string_view, Values> values;
  for (const records::Fact& fact : a.facts) values[fact.name].of_a = fact.value;
  for (const records::Fact& fact : b.facts) values[fact.name].of_b = fact.value;
  std::erase_if(values, [](const auto& entry) { return entry.second.of_a == entry.second.of_b; });

  constexpr std::size_t most_named = 3;
  std::string text;
  for (std::size_t named = 0; const auto& [name, value] : values) {
    if (named++ == most_named) return fmt::format("{}; and {} more", text, values.size() - most_named);
    text += fmt::format("{}{} is {} for shard {} and {} for shard {}", text.empty() ? "" : "; ", name,
                        excerpt(value.of_a, 200), a.shard.rank, excerpt(value.of_b, 200), b.shard.rank);
  }
  return text;
}

}  // namespace inferometer::shards
