#include "compat/endpoints/data/trajectory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/number.hpp"
#include "base/text.hpp"
#include "datasets/row.hpp"

namespace inferometer::compat::endpoints {
namespace {

constexpr std::size_t max_id_bytes = 1024;
constexpr std::int64_t max_turn = 100'000;

// Absent if the row has no such key.
std::optional<double> number_in(const json::Value& row, std::string_view key, double min, double max) {
  const json::Value& value = row[key];
  if (!value.is_set()) return std::nullopt;
  const std::optional<double> number = parse_number<double>(value.text);
  if (number >= min && number <= max) return number;
  throw workload::BadRow{fmt::format(R"("{}" must be a number from {:.0f} to {:.0f}, not {})", key, min, max,
                                     excerpt(value.json(), 40))};
}

// Data frames write whole numbers as "2.0".
std::optional<std::int64_t> count_in(const json::Value& row, std::string_view key, std::int64_t max) {
  const std::optional<double> number = number_in(row, key, 1, static_cast<double>(max));
  if (!number) return std::nullopt;
  if (std::floor(*number) != *number)
    throw workload::BadRow{fmt::format(R"("{}" must be a whole number)", key)};
  return static_cast<std::int64_t>(*number);
}

json::Value list_in(const json::Value& row, std::string_view key) {
  json::Value list = workload::unpacked(row[key]);
  if (list.is_set() && !list.is_list()) throw workload::BadRow{fmt::format(R"("{}" must be a list)", key)};
  return list;
}

Message message_of(const std::string& role, const json::Value& holder) {
  Message message{.role = role};
  workload::Row unused;
  if (holder["content"].is_set()) workload::read_content(holder["content"], message, unused);
  for (const char* key : {"tool_call_id", "name", "reasoning_content"}) {
    if (holder[key].is_set()) message.fields.push_back({key, holder[key].json()});
  }
  return message;
}

bool is_empty(const Message& message) { return message.content.empty() && message.parts.empty(); }

std::vector<Message> asked_in(const json::Value& row) {
  if (row["role"].text == "user") {
    Message message = message_of("user", row);
    if (is_empty(message)) throw workload::BadRow{R"(a user's row needs "content")"};
    return {std::move(message)};
  }
  const json::Value results = list_in(row, "tool_results");
  if (results.children.empty()) throw workload::BadRow{R"(a tool's row needs a list of "tool_results")"};
  std::vector<Message> messages;
  for (const json::Value& result : results.children) {
    if (!result["tool_call_id"].is_text() || !result["content"].is_set())
      throw workload::BadRow{R"(each of "tool_results" needs "tool_call_id" and "content")"};
    messages.push_back(message_of("tool", result));
  }
  return messages;
}

}  // namespace

std::string conversation_id_of(const json::Value& row) {
  if (row["_type"].text == "dataset_metadata") return {};
  const std::string& id = row["conversation_id"].text;
  if (id.empty()) throw workload::BadRow{R"(it has no "conversation_id")"};
  if (id.size() > max_id_bytes || std::ranges::any_of(id, [](char c) { return c < ' ' || c > '~'; })) {
    throw workload::BadRow{
        fmt::format(R"("conversation_id" goes in a header, so it must be at most {} printable ASCII )"
                    "characters",
                    with_commas(max_id_bytes))};
  }
  return id;
}

void Trajectory::add(const json::Value& row) {
  check_order(row);
  if (row["system"].is_set() && !row["system"].is_text()) throw workload::BadRow{R"("system" must be text)"};
  if (system_.empty()) system_ = row["system"].text;
  role_ == "assistant" ? add_reply(row) : add_step(row);
}

void Trajectory::check_order(const json::Value& row) {
  if (count_in(row, "turn", max_turn) != ++turn_)
    throw workload::BadRow{
        fmt::format(R"("turn" must be {}, as a conversation's rows count up from 1)", turn_)};
  const std::string& role = row["role"].text;
  if (role != "user" && role != "assistant" && role != "tool")
    throw workload::BadRow{R"("role" must be "user", "assistant" or "tool")"};
  if (turn_ == 1 && role != "user") throw workload::BadRow{"a conversation must start with a user's row"};
  if (role == role_) throw workload::BadRow{fmt::format(R"(two rows in a row have the role "{}")", role)};
  if (std::exchange(awaits_tools_, false) != (role == "tool"))
    throw workload::BadRow{R"(a tool's row must follow each row with "tool_calls", and no other)"};
  role_ = role;
}

void Trajectory::add_step(const json::Value& row) {
  constexpr std::int64_t most_tokens = 1'000'000'000;
  Step step;
  if (!steps_.empty()) {
    // What the first row sets holds for the rest.
    step.max_tokens = steps_.front().max_tokens;
    step.model = steps_.front().model;
    for (const JsonField& field : steps_.front().fields) {
      if (field.key == "tools" && !row["tools"].is_set()) step.fields.push_back(field);
    }
  }
  step.turn = turn_;
  step.messages = std::exchange(unsent_, {});
  for (Message& message : asked_in(row)) step.messages.push_back(std::move(message));
  step.delay = from_seconds(number_in(row, "delay_seconds", 0, 86'400).value_or(0));
  for (const char* key : {"max_tokens", "max_completion_tokens", "max_new_tokens"}) {
    if (const auto limit = count_in(row, key, most_tokens)) step.max_tokens = limit;
  }
  if (const json::Value tools = list_in(row, "tools"); !tools.children.empty())
    step.fields.push_back({"tools", tools.json()});
  if (row["tool_choice"].is_set())
    step.fields.push_back({"tool_choice", workload::unpacked(row["tool_choice"]).json()});
  if (row["model"].is_text()) step.model = row["model"].text;
  steps_.push_back(std::move(step));
}

void Trajectory::add_reply(const json::Value& row) {
  Message message = message_of("assistant", row);
  Step& answered = steps_.back();
  const json::Value calls = list_in(row, "tool_calls");
  for (const json::Value& call : calls.children) {
    if (!call["function"]["name"].is_text())
      throw workload::BadRow{R"(each of "tool_calls" needs a "function" with a "name")"};
  }
  awaits_tools_ = !calls.children.empty();
  if (awaits_tools_) {
    answered.tool_calls = calls.json();
    message.fields.push_back({"tool_calls", answered.tool_calls});
  } else if (is_empty(message)) {
    throw workload::BadRow{R"(an assistant's row needs "content" or "tool_calls")"};
  }
  const json::Value intents = list_in(row, "intent_codes");
  for (const json::Value& code : intents.children) {
    if (code.is_text() && !code.text.empty()) answered.intents.push_back(code.text);
  }
  unsent_.push_back(std::move(message));
}

}  // namespace inferometer::compat::endpoints
