#include "report/groupings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/random.hpp"

namespace inferometer::report {

std::string escaped_name(const RunInfo& /*info*/, const std::string& name) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
  constexpr std::size_t max_bytes = 120;
  std::string escaped;
  for (std::string_view rest = name; !rest.empty(); rest.remove_prefix(1)) {
    // Or "a_stage_0" would take the file of stage 0 of "a".
    const bool kept = plain.find(rest.front()) != std::string_view::npos && !rest.starts_with("_stage_");
    escaped +=
        kept ? std::string{rest.front()} : fmt::format("%{:02X}", static_cast<unsigned char>(rest.front()));
  }
  if (escaped.size() <= max_bytes) return escaped;
  return fmt::format("{}~{:016x}", escaped.substr(0, max_bytes), Rng{0}.fork(name).next());
}

std::string url_number(const RunInfo& info, const std::string& url) {
  const auto found = std::ranges::find(info.urls, url);
  return found == info.urls.end() ? "~" + escaped_name(info, url) : std::to_string(found - info.urls.begin());
}

}  // namespace inferometer::report
