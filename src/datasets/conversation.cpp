#include "datasets/conversation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/number.hpp"
#include "base/text.hpp"
#include "datasets/columns.hpp"
#include "wire/as_written.hpp"

namespace inferometer::workload {
namespace {

constexpr std::size_t max_turns = 10'000;

Duration read_delay(const json::Value& milliseconds) {
  if (!milliseconds.is_set()) return {};
  const double value = parse_number<double>(trim(milliseconds.text)).value_or(-1);
  if (value >= 0 && value <= 1e9) return from_seconds(value / 1000);
  throw BadRow{
      fmt::format("\"delay\" is {}, not milliseconds from 0 to 1e9", excerpt(milliseconds.json(), 40))};
}

// Each of aiperf's or MT-Bench's `turns`, as a row. Empty if the row has none, or they are messages.
std::vector<json::Value> take_listed_turns(json::Value& row) {
  const auto list = std::ranges::find(row.children, "turns", &json::Value::key);
  if (list == row.children.end()) return {};
  json::Value turns = unpacked(*list);
  if (!turns.is_list() || turns.children.empty()) return {};
  const json::Value& first = turns.children.front();
  if ((first["role"].is_set() || first["from"].is_set()) && !first["text"].is_set()) return {};
  row.children.erase(list);
  for (json::Value& turn : turns.children) {
    if (!turn.is_object()) turn = json::object({{"prompt", turn}});
  }
  return std::move(turns.children);
}

// The columns of each turn, such as guidellm's "prompt_1", as a row.
std::vector<json::Value> take_numbered_turns(json::Value& row, const DataColumnNames& columns) {
  std::map<std::uint64_t, json::Value> numbered;
  for (const json::Value& member : row.children) {
    const std::optional<ColumnMatch> match = match_column(member.key, columns);
    if (match && match->turn && match->holds == DataColumn::prompt && !is_blank(member))
      numbered[*match->turn].kind = json::Value::Kind::object;
  }
  if (numbered.empty()) return {};
  std::vector<json::Value> rest;
  for (json::Value& member : row.children) {
    const std::optional<ColumnMatch> match = match_column(member.key, columns);
    if (match && match->turn) {
      if (numbered.contains(*match->turn)) numbered[*match->turn].children.push_back(std::move(member));
    } else if (match && match->holds == DataColumn::prompt && !numbered.contains(0)) {
      numbered[0] = {.kind = json::Value::Kind::object, .children = {std::move(member)}};
    } else {
      rest.push_back(std::move(member));
    }
  }
  row.children = std::move(rest);
  std::vector<json::Value> turns;
  turns.reserve(numbered.size());
  for (auto& entry : numbered) turns.push_back(std::move(entry.second));
  return turns;
}

// The first turn gets all of the row's other columns, and later ones those that shape a request.
void share_columns(const json::Value& row, std::vector<json::Value>& turns, const DataColumnNames& columns) {
  for (const json::Value& member : row.children) {
    const std::optional<ColumnMatch> match = match_column(member.key, columns);
    const bool is_for_all = request_field(member.key) || (match && match->holds == DataColumn::output_tokens);
    for (json::Value& turn : turns) {
      if (!turn[member.key].is_set()) turn.children.push_back(member);
      if (!is_for_all) break;
    }
  }
}

void add_exchanges(Row row, Duration delay, Conversation& conversation) {
  if (row.kind == Row::Kind::token_ids) throw BadRow{"it holds token ids, which cannot be a conversation"};
  if (!row.long_unused.empty()) conversation.long_unused = row.long_unused;
  conversation.has_media = conversation.has_media || !row.media.empty();
  std::vector<Exchange>& exchanges = conversation.exchanges;
  const std::size_t before = exchanges.size();
  Exchange next{.delay = delay};
  const auto has_question = [&] {
    return std::ranges::any_of(next.asked, [](const Message& message) { return message.role != "system"; });
  };
  for (Message& message : row.messages) {
    if (says_nothing(message)) continue;
    if (std::ranges::count(message.fields, wire::as_written_key, &JsonField::key) > 0)
      throw BadRow{fmt::format("it is a whole request for the {} API; leave out data.multi_turn", row.api)};
    if (message.role != "assistant") {
      next.asked.push_back(std::move(message));
    } else if (has_question()) {  // Many chat templates refuse a reply to nothing.
      next.reply = std::move(message);
      exchanges.push_back(std::exchange(next, {}));
    }
  }
  // A recorded chat that breaks off after a question does not say how long the reply was.
  const bool breaks_off = row.kind == Row::Kind::conversation && exchanges.size() > before;
  if (has_question() && !breaks_off) {
    if (row.reply) add_reasoning(row.reasoning, next.reply.emplace(Message{"assistant", *row.reply}));
    exchanges.push_back(std::move(next));
  }
  if (exchanges.size() > max_turns) throw BadRow{"it has more than 10,000 turns"};
  for (std::size_t i = before; i < exchanges.size(); ++i) {
    exchanges[i].fields = row.fields;
    exchanges[i].output_tokens = row.output_tokens;
  }
}

}  // namespace

Conversation read_conversation(json::Value row, const DataColumnNames& columns, const std::string& folder) {
  Conversation conversation;
  std::vector<json::Value> turns;
  if (row.is_object()) {
    conversation.id = row[row["session_id"].is_set() ? "session_id" : "id"].text;
    turns = take_listed_turns(row);
    if (turns.empty()) turns = take_numbered_turns(row, columns);
  }
  if (turns.size() > max_turns) throw BadRow{"it has more than 10,000 turns"};
  if (turns.empty()) {
    turns.push_back(std::move(row));
  } else {
    share_columns(row, turns, columns);
  }
  for (json::Value& turn : turns) {
    const Duration delay = read_delay(turn["delay"]);
    add_exchanges(read_row(std::move(turn), columns, folder), delay, conversation);
  }
  return conversation;
}

}  // namespace inferometer::workload
