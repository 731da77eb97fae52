#include "compat/endpoints/config/variables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "config/yaml_reader.hpp"

namespace inferometer::compat::endpoints {
namespace {

struct Reference {
  std::string_view name;
  std::optional<std::string_view> fallback;
  std::size_t size = 0;  // After the `$`.
};

std::string_view leading_name(std::string_view text) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_of_name = [&](char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  };
  if (text.empty() || is_digit(text.front())) return {};
  return {text.begin(), std::ranges::find_if_not(text, is_of_name)};
}

// `text` follows a `$`. `closes` says whether it has a `}`, which spares a search at every `${`.
std::optional<Reference> read_reference(std::string_view text, bool closes) {
  const bool is_braced = text.starts_with('{');
  const std::string_view name = leading_name(text.substr(is_braced ? 1 : 0));
  if (name.empty()) return std::nullopt;
  if (!is_braced) return Reference{.name = name, .size = name.size()};
  const std::string_view rest = text.substr(name.size() + 1);
  if (rest.starts_with('}')) return Reference{.name = name, .size = name.size() + 2};
  if (!closes || !rest.starts_with(":-")) return std::nullopt;
  const std::size_t end = rest.find('}');
  return Reference{name, rest.substr(2, end - 2), name.size() + end + 2};
}

class Expander {
 public:
  Expander(const Variables& variables, Findings& findings) : variables_{variables}, findings_{findings} {}

  void walk(Node& node) {
    for (Node& child : node.children) walk(child);
    if (node.kind == Node::Kind::text) node.text = expanded(node);
  }

 private:
  std::string expanded(const Node& node) {
    const std::string_view text = node.text;
    const std::size_t last_brace = text.rfind('}');
    std::string result;
    for (std::size_t at = 0; at < text.size();) {
      const char c = text[at++];
      const auto reference =
          c == '$' ? read_reference(text.substr(at), last_brace != npos && last_brace >= at) : std::nullopt;
      if (reference) {
        result += value_of(*reference, node);
        at += reference->size;
      } else {
        result += c;
        if (c == '$' && text.substr(at).starts_with('$')) ++at;
      }
    }
    return result;
  }

  std::string value_of(const Reference& reference, const Node& node) {
    const std::optional<std::string> value = variables_(std::string{reference.name});
    if (!value && !reference.fallback) {
      findings_.errors.push_back(node.origin.diagnostic(
          fmt::format("the environment variable {} is not set", excerpt(reference.name, 60)),
          "set it, give a default as ${NAME:-default}, or write $$ for a dollar sign"));
    }
    if (!value) return std::string{reference.fallback.value_or("")};
    added_ += value->size();
    if (added_ > max_config_bytes)
      throw Error{node.origin.diagnostic("its variables add more than 4 MiB to this config")};
    return *value;
  }

  const Variables& variables_;
  Findings& findings_;
  std::size_t added_ = 0;
};

}  // namespace

void expand_variables(Node& node, const Variables& variables, Findings& findings) {
  Expander{variables, findings}.walk(node);
}

void escape_variables(Node& node) {
  for (Node& child : node.children) escape_variables(child);
  std::string escaped;
  for (const char c : node.text) escaped.append(c == '$' ? 2 : 1, c);
  node.text = std::move(escaped);
}

}  // namespace inferometer::compat::endpoints
