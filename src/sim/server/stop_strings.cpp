#include "sim/server/stop_strings.hpp"

#include <algorithm>

namespace inferometer::sim {

std::string cut_at_stop(std::vector<Token>& script, const GenerationRequest& request) {
  if (request.stops.empty()) return {};
  std::string text;
  std::vector<std::size_t> ends;
  ends.reserve(script.size());
  for (const Token& token : script) ends.push_back((text += token.text).size());
  // A string that is whole within the first `min_tokens` does not count.
  const std::size_t exempt = std::min(static_cast<std::size_t>(request.limits.min_tokens), ends.size());
  const std::size_t first_end = (exempt == 0 ? 0 : ends[exempt - 1]) + 1;

  std::string_view matched;
  std::size_t last_token = script.size();
  std::size_t kept = 0;
  for (const std::string& stop : request.stops) {
    const std::size_t at = text.find(stop, first_end - std::min(first_end, stop.size()));
    if (stop.empty() || at == std::string::npos) continue;
    const auto token =
        static_cast<std::size_t>(std::ranges::lower_bound(ends, at + stop.size()) - ends.begin());
    if (token >= last_token) continue;
    matched = stop;
    last_token = token;
    kept = request.keeps_stop ? at + stop.size() : at;
  }
  if (matched.empty()) return {};
  script.resize(last_token + 1);
  for (Token& token : script) {
    token.text.resize(std::min(token.text.size(), kept));
    kept -= token.text.size();
  }
  return std::string{matched};
}

}  // namespace inferometer::sim
