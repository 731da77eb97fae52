#include "wire/usage.hpp"

#include <algorithm>

#include "json/view.hpp"

namespace inferometer::wire {
namespace {

using Count = std::optional<std::int64_t>;

bool has(std::string_view key, std::string_view word) { return key.find(word) != std::string_view::npos; }

struct Details {
  Count cached, cache_writes, reasoning;

  // A count may come under several names, of which a gateway fills some with zeros.
  void take(std::string_view key, const json::View& value) {
    if (!has(key, "token")) return;
    if (has(key, "reasoning") || has(key, "thinking") || has(key, "thought")) {
      reasoning = std::max(reasoning, value.count());
    } else if (has(key, "cache_creation") || has(key, "cache_write")) {
      cache_writes = std::max(cache_writes, value.count());
    } else if ((has(key, "cached") && !has(key, "uncached")) || has(key, "cache_hit") ||
               has(key, "cache_read")) {
      cached = std::max(cached, value.count());
    }
  }
};

}  // namespace

json::View usage_in(const json::View& json) {
  if (const json::View usage = json["usage"]) return usage;
  json::View usage = json["x_groq"]["usage"];
  json["choices"].for_each([&](const json::View& choice) {
    if (!usage) usage = choice["usage"];
  });
  return usage;
}

void read_usage(const json::View& usage, Event& event) {
  Count prompt;
  Count completion;
  Count total;
  Details details;
  usage.for_each_member([&](std::string_view key, const json::View& value) {
    if (key == "prompt_tokens" || key == "input_tokens") {
      prompt = std::max(prompt, value.count());
    } else if (key == "completion_tokens" || key == "output_tokens") {
      completion = std::max(completion, value.count());
    } else if (key == "total_tokens") {
      total = value.count();
    } else if (key.ends_with("_details")) {
      value.for_each_member(
          [&](std::string_view inner, const json::View& count) { details.take(inner, count); });
    } else {
      details.take(key, value);
    }
  });
  std::int64_t excess = prompt && completion && total > 0 ? *total - *prompt - *completion : 0;
  const std::int64_t reasoning = details.reasoning.value_or(0);
  const std::int64_t cached = details.cached.value_or(0);
  const std::int64_t in_cache = cached + details.cache_writes.value_or(0);
  if (completion && reasoning > 0 && (excess == reasoning || reasoning > *completion)) {
    *completion += reasoning;
    if (excess == reasoning) excess = 0;
  }
  if (prompt && in_cache > 0 && (excess == in_cache || cached > *prompt)) {
    *prompt += in_cache;
    if (excess == in_cache) excess = 0;
  }
  event.usage = {prompt, completion, details.cached, details.reasoning};
  event.unexplained_tokens = excess;
}

}  // namespace inferometer::wire
