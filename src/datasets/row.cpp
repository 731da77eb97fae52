#include "datasets/row.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/number.hpp"
#include "base/text.hpp"
#include "datasets/columns.hpp"
#include "input/csv.hpp"
#include "input/values.hpp"

namespace inferometer::workload {
namespace {

using Kind = json::Value::Kind;

constexpr std::int64_t max_output_tokens = 1'000'000'000;

bool starts_with_kind(const json::Value& list, Kind kind) {
  return list.is_list() && !list.children.empty() && list.children.front().kind == kind;
}

bool holds_messages(const json::Value& list) {
  return starts_with_kind(list, Kind::object) && !list.children.front()["type"].is_set() &&
         (list.children.front()["role"].is_set() || list.children.front()["from"].is_set());
}

std::vector<std::uint32_t> read_ids(const json::Value& list) {
  std::vector<std::uint32_t> ids;
  for (const json::Value& item : list.children) {
    const std::string_view text = item.text;
    const auto id =
        parse_number<std::uint32_t>(text.ends_with(".0") ? text.substr(0, text.size() - 2) : text);
    if (!id) throw BadRow{fmt::format("{} is not a token id", excerpt(item.json(), 40))};
    ids.push_back(*id);
  }
  return ids;
}

std::int64_t read_length(const json::Value& value) {
  // In a string, "1.024" could be either of two numbers, as it could between semicolons.
  const input::Parsed<std::int64_t> count = input::parse_count(trim(value.text), value.is_text() ? ';' : ',');
  if (count.problem.empty() && count.value >= 1 && count.value <= max_output_tokens) return count.value;
  if (!value.is_text() && value.text.empty())
    throw BadRow{fmt::format("\"{}\" is {}, which is not a number", value.key, excerpt(value.json(), 40))};
  throw BadRow{fmt::format("\"{}\" is {}, which {}", value.key, excerpt(value.json(), 40),
                           count.problem.empty() ? "is not from 1 to 1,000,000,000" : count.problem)};
}

// A column that is not sent, and is this long and longer than all that is, may hold what the prompt is about.
constexpr std::size_t long_column_bytes = 500;

std::size_t text_bytes(const json::Value& value) {
  std::size_t bytes = value.is_text() ? value.text.size() : 0;
  for (const json::Value& child : value.children) bytes += text_bytes(child);
  return bytes;
}

class RowReader {
 public:
  RowReader(json::Value object, const DataColumnNames& names, const std::string& folder)
      : object_{std::move(object)}, names_{names}, folder_{folder} {}

  Row read() && {
    if (is_batch_request(object_)) object_ = open_batch_request(object_, row_);
    open_first_turn();
    choose_columns();
    read_request();
    if (const auto length = take(DataColumn::output_tokens)) row_.output_tokens = read_length(*length);
    if (!row_.output_tokens && has(DataColumn::reply)) read_reply();
    for (const json::Value& member : object_.children) read_other(member);
    return std::move(row_);
  }

 private:
  void open_first_turn() {
    const auto turns = std::ranges::find(object_.children, "turns", &json::Value::key);
    if (turns == object_.children.end() || !turns->is_list() || turns->children.empty()) return;
    if (holds_messages(*turns) && !turns->children.front()["text"].is_set()) return;
    if (turns->children.size() > 1) row_.unused.emplace_back("turns after the first");
    json::Value first = std::move(turns->children.front());
    object_.children.erase(turns);
    first.key = "turns";
    if (!first.is_object()) {
      object_.children.push_back(std::move(first));
      return;
    }
    for (json::Value& member : first.children) object_.children.push_back(std::move(member));
  }

  // A name can mislead: "prompt" may hold messages, and "input_tokens" only their number.
  static std::optional<DataColumn> really_holds(DataColumn named, const json::Value& value) {
    const bool is_list = value.is_list() || trim(value.text).starts_with('[');
    if (named == DataColumn::prompt && starts_with_kind(value, Kind::number)) return DataColumn::input_tokens;
    if (named == DataColumn::prompt && holds_messages(value)) return DataColumn::messages;
    if (named == DataColumn::messages && !is_list) return DataColumn::prompt;
    if (named == DataColumn::input_tokens && !is_list) return std::nullopt;
    if (named == DataColumn::reply && !value.is_text()) return std::nullopt;
    return named;
  }

  void choose_columns() {
    std::vector<std::pair<ColumnMatch, json::Value*>> matches;
    std::uint64_t first_turn = std::numeric_limits<std::uint64_t>::max();
    for (json::Value& member : object_.children) {
      std::optional<ColumnMatch> match = match_column(member.key, names_);
      has_request_column_ = has_request_column_ || (match && holds_a_request(member.key, names_));
      const auto holds = match && !is_blank(member) ? really_holds(match->holds, member) : std::nullopt;
      if (!holds) continue;
      // Ollama's "context" is the token ids of earlier turns.
      if (holds == DataColumn::input_tokens && match->rank > 0 && input::column_key(member.key) == "context")
        continue;
      match->holds = *holds;
      if (holds == DataColumn::prompt) first_turn = std::min(first_turn, match->turn.value_or(0));
      matches.emplace_back(*match, &member);
    }
    std::ranges::sort(matches, {},
                      [](const auto& match) { return std::pair{match.first.rank, match.second}; });
    for (const auto& [match, member] : matches) {
      if (!chosen(match.holds) && match.turn.value_or(first_turn) <= first_turn) chosen(match.holds) = member;
    }
  }

  bool has(DataColumn column) { return chosen(column) != nullptr && chosen(column)->is_set(); }
  json::Value*& chosen(DataColumn column) { return chosen_.at(static_cast<std::size_t>(column)); }

  // Leaves a null behind, so that what remains at the end was not used.
  std::optional<json::Value> take(DataColumn column) {
    json::Value* member = std::exchange(chosen(column), nullptr);
    if (!member) return std::nullopt;
    row_.used.push_back(fmt::format("{} from \"{}\"", name_of(column), excerpt(member->key, 40)));
    return std::exchange(*member, {});
  }

  void read_request() {
    if (auto ids = take(DataColumn::input_tokens)) row_.ids = read_ids(unpacked(std::move(*ids)));
    if (!row_.messages.empty()) {  // A batch request's own.
      row_.kind = Row::Kind::messages;
    } else if (auto messages = take(DataColumn::messages)) {
      read_messages(unpacked(std::move(*messages)), row_);
    } else if (has(DataColumn::prompt) || (has(DataColumn::images) && row_.ids.empty())) {
      read_prompt();
    } else if (!row_.ids.empty()) {
      row_.kind = Row::Kind::token_ids;
      return;
    } else {
      refuse_without_prompt();
    }
    const auto user = std::ranges::find(row_.messages, "user", &Message::role);
    if (user != row_.messages.end() && has(DataColumn::context))
      add_context(*chosen(DataColumn::context), *user, row_);
    if (user != row_.messages.end() && has(DataColumn::images))
      read_images(*take(DataColumn::images), folder_, *user, row_);
    if (!row_.messages.empty() && row_.messages.front().role != "system" && has(DataColumn::system)) {
      Message system{"system"};
      read_content(*take(DataColumn::system), system, row_);
      row_.messages.insert(row_.messages.begin(), std::move(system));
    }
  }

  void read_prompt() {
    if (object_["role"].is_set() && object_["content"].is_set())
      throw BadRow{R"(it is a single message; a row holds a list of them, as in {"messages": [...]})"};
    Message& message = row_.messages.emplace_back(Message{"user"});
    json::Value prompt = take(DataColumn::prompt).value_or(json::Value{});
    const std::string key = input::column_key(prompt.key);
    read_content(std::move(prompt), message, row_);
    if (key == "instruction") add_instruction_input(object_, message, row_);
    if (trim(message.content).empty() && message.parts.empty() && !has(DataColumn::images))
      throw BadRow{"its prompt is empty"};
    const bool is_named = !names_.at(static_cast<std::size_t>(DataColumn::prompt)).empty();
    if (!row_.is_whole_request && !is_named) add_detected_parts(object_, key, names_, message, row_);
  }

  void read_reply() {
    row_.reply = take(DataColumn::reply)->text;
    for (json::Value& member : object_.children) {
      if (!member.is_text() || !names_reasoning(member.key)) continue;
      row_.used.push_back(fmt::format("reasoning from \"{}\"", member.key));
      std::string text = std::exchange(member, {}).text;
      if (row_.reasoning.empty() && row_.reply->find(trim(text)) == std::string::npos)
        row_.reasoning = std::move(text);
    }
  }

  [[noreturn]] void refuse_without_prompt() const {
    std::string found;
    for (const json::Value& member : object_.children) {
      if (member.is_set() || !member.key.empty())
        found += fmt::format("{}\"{}\"", found.empty() ? "" : ", ", member.key);
    }
    if (has_request_column_) throw BadRow{"its prompt is empty"};
    throw BadRow{fmt::format("no column holds a prompt; it has {}. Name one with --data.columns.prompt NAME",
                             found.empty() ? "none" : excerpt(found, 300))};
  }

  void read_other(const json::Value& member) {
    if (!member.is_set() || (member.is_text() && member.text.empty())) return;
    const auto field =
        row_.is_whole_request ? std::optional<std::string_view>{member.key} : request_field(member.key);
    const auto match = match_column(member.key, names_);
    const bool is_spent = (match && match->holds == DataColumn::output_tokens) || member.key == "prompt" ||
                          member.key == "messages";
    if (field && !is_spent && std::ranges::count(row_.fields, *field, &JsonField::key) == 0) {
      if (auto json = row_.is_whole_request ? member.json() : field_json(member, *field))
        row_.fields.push_back({std::string{*field}, std::move(*json)});
    } else if (!is_bookkeeping(member.key) && (member.key != "role" || member.text != "user")) {
      row_.unused.push_back(member.key);
      if (!match || match->holds != DataColumn::reply) note_if_long(member);
    }
  }

  void note_if_long(const json::Value& member) {
    const std::size_t bytes = text_bytes(member);
    if (bytes < long_column_bytes || !row_.ids.empty() || !row_.long_unused.empty()) return;
    std::size_t sent = 0;
    for (const Message& message : row_.messages) sent += text_of(message).size();
    if (bytes > sent) row_.long_unused = member.key;
  }

  json::Value object_;
  const DataColumnNames& names_;
  const std::string& folder_;
  std::array<json::Value*, std::tuple_size_v<DataColumnNames>> chosen_{};
  bool has_request_column_ = false;
  Row row_;
};

}  // namespace

Row read_row(json::Value value, const DataColumnNames& columns, const std::string& folder) {
  if (value.is_object()) return RowReader{std::move(value), columns, folder}.read();
  if (!value.is_text() && !value.is_list())
    throw BadRow{fmt::format("it is {}, not an object, a list or a string", excerpt(value.json(), 40))};
  json::Value object;
  object.put("prompt", std::move(value));
  Row row = RowReader{std::move(object), {}, folder}.read();
  row.used = {"each row a whole prompt"};
  return row;
}

}  // namespace inferometer::workload
