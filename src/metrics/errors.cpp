#include "metrics/errors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "json/value.hpp"

namespace inferometer::metrics {
namespace {

constexpr std::size_t max_type_bytes = 60;

using Row = std::pair<std::string_view, std::string_view>;

constexpr std::array<Row, 6> status_names{{{"429", "Rate Limit"},
                                           {"529", "Overloaded"},
                                           {"500", "Internal Server Error"},
                                           {"502", "Bad Gateway"},
                                           {"503", "Service Unavailable"},
                                           {"504", "Gateway Timeout"}}};

// In a phrase, "?" stands for any one character or none.
constexpr std::string_view timeout_phrases = "timeout|timed?out";
constexpr std::array<Row, 4> causes{
    {{"context?window|context length|maximum context|max?tokens|token?limit", "Context Window"},
     {"invalid?json|json?parse|malformed?json|unexpected?token|expecting value|unterminated string|"
      "expecting ',' delimiter",
      "Invalid JSON"},
     {timeout_phrases, "Timeout"},
     {"model?not?found|no such model", "Model Not Found"}}};

bool starts_with_phrase(std::string_view text, std::string_view phrase) {
  const std::size_t gap = phrase.find('?');
  if (!text.starts_with(phrase.substr(0, gap))) return false;
  if (gap == std::string_view::npos) return true;
  text.remove_prefix(gap);
  phrase.remove_prefix(gap + 1);
  return starts_with_phrase(text, phrase) || (!text.empty() && starts_with_phrase(text.substr(1), phrase));
}

bool mentions(std::string_view text, std::string_view phrases) {
  const std::size_t bar = phrases.find('|');
  const std::string_view phrase = phrases.substr(0, bar);
  const std::string_view first_word = phrase.substr(0, phrase.find('?'));
  for (auto at = text.find(first_word); at != std::string_view::npos; at = text.find(first_word, at + 1)) {
    if (starts_with_phrase(text.substr(at), phrase)) return true;
  }
  return bar != std::string_view::npos && mentions(text, phrases.substr(bar + 1));
}

// The text as the record log stores it, so that a rebuilt report equals the live one.
std::string as_stored(std::string_view text) {
  if (is_valid_utf8(text)) return std::string{text};
  std::string repaired;
  while (!text.empty()) {
    const Utf8Character next = read_utf8(text);
    append_utf8(repaired, next.code);
    text.remove_prefix(next.size);
  }
  return repaired;
}

// The message inside a JSON error body, or else the whole text.
std::string message_of(const std::string& text) {
  const json::Value body =
      trim(text).starts_with('{') ? json::try_parse(text).value_or(json::Value{}) : json::Value{};
  const json::Value& found = (body.find("error") ? body["error"] : body)["message"];
  return excerpt(found.is_text() ? found.text : text, ErrorTally::max_message_bytes);
}

std::string_view http_cause(std::string_view status, std::string_view message) {
  const auto* named = std::ranges::find(status_names, status, &Row::first);
  if (named != status_names.end()) return named->second;
  const std::string text = lower_case(message);
  const auto* cause = std::ranges::find_if(causes, [&](const Row& row) { return mentions(text, row.first); });
  return cause != causes.end() ? cause->second : "other";
}

std::string label_of(std::string_view type, std::string_view message) {
  if (type == client_limit_error) return "Client Limit";
  constexpr std::string_view http = "HTTP Error ";
  if (type.starts_with(http)) {
    const std::string_view status = type.substr(http.size());
    return fmt::format("{} - {}", status, http_cause(status, message));
  }
  // The type counts too, so that the label does not hang on how a message is worded.
  const std::string text = lower_case(fmt::format("{} {}", type, message));
  if (mentions(text, timeout_phrases)) return "Timeout";
  if (mentions(text, "connect")) return "Connection Error";
  return lower_case(type);
}

std::vector<std::string> in_order(const std::map<std::string, std::size_t>& message_order) {
  std::vector<std::string> messages(message_order.size());
  for (const auto& [message, position] : message_order) messages[position] = message;
  return messages;
}

}  // namespace

void ErrorTally::add(const RequestError& error, const std::string& session_id, Under under) {
  const std::string message = message_of(as_stored(error.message));
  const std::string type = excerpt(as_stored(error.type), max_type_bytes);
  Entry& entry = count(under == Under::type ? type : label_of(type, message), 1);
  keep(entry, message);
  if (under == Under::type || !session_id.empty()) keep_session(entry, message, session_id);
}

void ErrorTally::merge(const ErrorTally& other) {
  for (const auto& [label, theirs] : other.entries_) {
    Entry& ours = count(label, theirs.count);
    for (const std::string& message : in_order(theirs.message_order)) keep(ours, message);
    for (const auto& [message, ids] : theirs.session_ids) {
      for (const std::string& id : ids) keep_session(ours, message, id);
    }
  }
}

std::vector<ErrorGroup> ErrorTally::groups() const {
  std::vector<ErrorGroup> groups;
  groups.reserve(entries_.size());
  for (const auto& [label, entry] : entries_)
    groups.push_back({label, entry.count, in_order(entry.message_order), entry.session_ids});
  std::ranges::sort(groups, [](const ErrorGroup& a, const ErrorGroup& b) {
    return a.count != b.count ? a.count > b.count : a.label < b.label;
  });
  return groups;
}

ErrorTally::Entry& ErrorTally::count(const std::string& label, std::uint64_t failures) {
  Entry& entry =
      entries_.size() < max_labels || entries_.contains(label) ? entries_[label] : entries_["other"];
  entry.count += failures;
  return entry;
}

void ErrorTally::keep(Entry& entry, const std::string& message) const {
  auto& order = entry.message_order;
  if (order.size() < max_messages_) order.try_emplace(message, order.size());
}

void ErrorTally::keep_session(Entry& entry, const std::string& message, const std::string& session_id) {
  if (!entry.message_order.contains(message)) return;
  std::vector<std::string>& ids = entry.session_ids[message];
  if (ids.size() < max_session_ids) ids.push_back(session_id);
}

}  // namespace inferometer::metrics
