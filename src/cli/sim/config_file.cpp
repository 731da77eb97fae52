#include "cli/sim/config_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "config/scalar.hpp"
#include "config/writer.hpp"
#include "config/yaml_reader.hpp"

namespace inferometer::cli {
namespace {

using config::Node;

// Newer releases of llm-d-inference-sim gather keys under these.
constexpr auto groups =
    std::to_array<std::string_view>({"dataset", "kvcache", "latencies", "lora", "ssl", "tool-calls"});

std::string text_of(const Node& value) {
  if (!value.is_scalar()) return config::to_json(value);
  // Helm writes a large whole number with an exponent.
  const bool has_exponent = value.kind == Node::Kind::real && value.text.find("e+") != std::string::npos;
  const auto whole = has_exponent ? config::to_integer(value) : std::nullopt;
  return whole ? std::to_string(*whole) : value.text;
}

class ConfigFile {
 public:
  explicit ConfigFile(Options& options) : options_{options} {}

  void read(const std::string& path) {
    const Node root = config::read_yaml(read_file(path, config::max_config_bytes), {path}, findings_);
    if (root.is_set() && !root.is_map()) {
      throw Error{root.origin.diagnostic("the config is not a block of keys", "write lines like port: 8000")};
    }
    for (const Node& entry : root.children) {
      if (std::ranges::count(groups, entry.key) == 0 || (entry.is_set() && !entry.is_map())) {
        apply(entry);
        continue;
      }
      for (const Node& inner : entry.children) apply(inner);
    }
    for (const Diagnostic& warning : findings_.warnings) log::warning(warning);
    findings_.raise();
  }

 private:
  void apply(const Node& entry) {
    const std::string flag = "--" + entry.key;
    const flags::Flag* known = flag == "--config" ? nullptr : options_.find(flag);
    if (!known) {
      refuse(entry, "is not a key of the simulator", hint_for(entry.key));
    } else if (!seen_.insert(entry.key).second) {
      refuse(entry, "is set twice", "keep one");
    } else if (entry.is_set()) {
      options_.preset(flag, values_of(entry, *known), entry.origin.diagnostic(entry.key));
    }
  }

  std::vector<std::string> values_of(const Node& entry, const flags::Flag& flag) {
    std::vector<std::string> values;
    if (flag.placeholder.empty()) {
      if (const auto on = config::to_boolean(entry)) return {*on ? "true" : "false"};
      refuse(entry, "must be true or false");
    } else if (entry.kind != Node::Kind::list) {
      values.push_back(text_of(entry));
    } else if (!flag.takes_several()) {
      refuse(entry, "takes one value, not a list");
    } else {
      for (const Node& item : entry.children) {
        if (item.is_set()) values.push_back(text_of(item));
      }
    }
    return values;
  }

  std::string hint_for(const std::string& key) const {
    std::vector<std::string_view> known{groups.begin(), groups.end()};
    for (const std::string_view flag : options_.names())
      known.push_back(flag.substr(flag.find_first_not_of('-')));
    std::string dashed = key.substr(std::min(key.find_first_not_of('-'), key.size()));
    std::ranges::replace(dashed, '_', '-');
    const std::string_view near = std::ranges::count(known, dashed) > 0
                                      ? std::string_view{dashed}
                                      : near_miss(dashed, known).value_or("");
    return near.empty() || near == key ? "keys are the flags of inferometer sim --help, without their dashes"
                                       : fmt::format("did you mean {}?", near);
  }

  void refuse(const Node& entry, std::string_view problem, std::string hint = {}) {
    findings_.errors.push_back(entry.origin.diagnostic(
        fmt::format("{} {}", config::shown_key(entry.key), problem), std::move(hint)));
  }

  Options& options_;
  config::Findings findings_;
  std::set<std::string> seen_;
};

}  // namespace

void add_config_file(Options& options) {
  options.add("--config", "FILE", "A YAML file whose keys are these flags' names. A flag overrides it.",
              [&options](const std::string& path) { ConfigFile{options}.read(path); });
}

}  // namespace inferometer::cli
