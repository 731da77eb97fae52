#include "config/findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/text.hpp"

namespace inferometer::config {
namespace {

constexpr std::size_t max_errors_shown = 50;

Diagnostic about(const Node& node, std::string_view problem, std::string hint) {
  return node.origin.diagnostic(fmt::format("{} {}", node.path.empty() ? "the config" : node.path, problem),
                                std::move(hint));
}

}  // namespace

void Findings::refuse(const Node& node, std::string_view problem, std::string hint) {
  errors.push_back(about(node, problem, std::move(hint)));
}

void Findings::warn(const Node& node, std::string_view problem, std::string hint) {
  warnings.push_back(about(node, problem, std::move(hint)));
}

void Findings::unused(const Node& node, std::string_view problem, std::string hint) {
  if (refuses_unused && hint.empty()) hint = "remove it";
  (refuses_unused ? errors : warnings).push_back(about(node, problem, std::move(hint)));
}

void Findings::unused_unless_saved(const Node& node, std::string_view problem, std::string hint) {
  if (!saved_config.empty() && node.origin.source == saved_config) {
    warn(node, problem, std::move(hint));
  } else {
    unused(node, problem, std::move(hint));
  }
}

void Findings::drop(Node& node, std::string_view reason, std::string hint) {
  if (node.is_set()) unused(node, fmt::format("has no effect {}", reason), std::move(hint));
  node.clear();
}

void Findings::raise() const {
  if (errors.empty()) return;
  std::vector<Diagnostic> shown = errors;
  std::ranges::sort(shown, {}, [](const Diagnostic& e) { return std::tie(e.file, e.line, e.problem); });
  if (shown.size() > max_errors_shown) {
    shown.resize(max_errors_shown);
    shown.push_back({.problem = count_of(errors.size() - max_errors_shown, "more error")});
  }
  if (bad_flag_value) throw UsageError{std::move(shown)};
  throw Error{std::move(shown)};
}

std::string shown_key(std::string_view key) {
  const std::size_t cut = key.find_first_of(":= ");
  return excerpt(key, cut == std::string_view::npos ? 60 : std::min<std::size_t>(cut + 1, 60));
}

}  // namespace inferometer::config
