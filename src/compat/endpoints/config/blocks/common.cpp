#include <fmt/core.h>

#include <charconv>
#include <limits>
#include <utility>

#include "base/text.hpp"
#include "compat/endpoints/config/blocks/blocks.hpp"
#include "config/check.hpp"

namespace inferometer::compat::endpoints {

Setting seed_key(std::string_view key, std::string_view help) { return text(key, help).defaults_to("42"); }

Seed read_seed(Node& node, Findings& findings) {
  // A warm-up also uses the two seeds after its own.
  constexpr Seed largest = std::numeric_limits<Seed>::max() - 2;
  std::string digits{trim(node.text)};
  std::erase(digits, '_');
  Seed seed = 0;
  const char* end = digits.data() + digits.size();
  const auto [rest, error] = std::from_chars(digits.data(), end, seed);
  if (error != std::errc{} || rest != end || seed > largest)
    findings.refuse(node, "must be a whole number from 0 to " + with_commas(largest));
  node.assign({.kind = Node::Kind::integer, .text = std::to_string(seed)});
  return seed;
}

void note_python_keys(const Node& block, const Setting& declared, Findings& findings) {
  for (const Setting& setting : declared.children) {
    const Node& node = block[setting.key];
    if (setting.help != tunes_python || !node.is_set() || same_value(node, default_of(setting))) continue;
    findings.notes.push_back(fmt::format(
        "{} only tunes mlcommons/endpoints' Python processes, and changes nothing here", node.path));
  }
}

void warn_unread(const Node& node, std::string hint, Findings& findings) {
  if (node.is_set()) findings.warn(node, "has no effect, here or in mlcommons/endpoints", std::move(hint));
}

}  // namespace inferometer::compat::endpoints
