#include "wire/endings.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "json/view.hpp"

namespace inferometer::wire {

bool is_proper_finish(std::string_view reason) {
  constexpr auto proper = std::to_array<std::string_view>(
      {// The model ended it.
       "stop", "eos", "eos_token", "end", "end_turn", "complete", "completed", "stop_sequence", "pause_turn",
       // A limit did.
       "length", "max_tokens", "max_output_tokens", "model_length", "repetition",
       // It calls a tool.
       "tool_calls", "tool_call", "tool_use", "function_call",
       // It is an answer, though not the one that was hoped for.
       "content_filter", "refusal"});
  return std::ranges::any_of(proper,
                             [&](std::string_view known) { return equal_ignoring_case(reason, known); });
}

bool names_error(std::string_view event_name) {
  constexpr auto endings = std::to_array<std::string_view>({"error", "exception"});
  return std::ranges::any_of(endings, [&](std::string_view end) {
    return event_name.size() >= end.size() &&
           equal_ignoring_case(event_name.substr(event_name.size() - end.size()), end);
  });
}

bool is_error(const json::View& json) {
  return json["error"] || json["object"].text() == "error" || names_error(json["type"].text());
}

std::optional<int> status_in(std::string_view error_text) {
  const std::optional<json::View> json = json::View::parse(error_text);
  if (!json) return std::nullopt;
  for (const json::View& error : {(*json)["error"], *json}) {
    for (const char* key : {"code", "status", "status_code", "http_status_code"}) {
      if (const auto status = error[key].count()) return static_cast<int>(*status);
    }
    if (error["type"].text() == "overloaded_error") return 529;
    if (error["type"].text() == "rate_limit_error" || error["code"].text() == "rate_limit_exceeded")
      return 429;
  }
  return std::nullopt;
}

bool is_foreign_error(const json::View& json) {
  constexpr std::int64_t first_bad_status = 400;
  bool found = json["detail"] || json["message"].is_text() || json["base_resp"]["status_code"].count() > 0;
  json.for_each_member([&](std::string_view key, const json::View& value) {
    const bool is_status = key == "code" || key == "status" || key == "status_code" || key == "statusCode";
    found = found || (is_status && (value.count() >= first_bad_status || names_error(value.text()))) ||
            (key.starts_with("error") && (!value.text().empty() || value.size() > 0));
  });
  return found;
}

}  // namespace inferometer::wire
