#include "workload/dataset/spread_prompt.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "workload/dataset/columns.hpp"
#include "workload/input/csv.hpp"

namespace inferometer::workload {
namespace {

using Texts = std::vector<std::string>;

constexpr std::size_t most_options = 26;

// Those of a text, of a list of them, or of an object's "text". Empty for anything else.
Texts texts_in(const JsonValue& value) {
  if (value.is_object()) return texts_in(value[value["text"].is_set() ? "text" : "content"]);
  if (!value.is_list()) return trim(value.text).empty() ? Texts{} : Texts{value.text};
  Texts texts;
  for (const JsonValue& item : value.children) {
    const Texts inner = texts_in(item);
    if (inner.empty()) return {};
    texts.push_back(fmt::to_string(fmt::join(inner, "\n")));
  }
  return texts;
}

// A table holds a list as a cell of JSON.
Texts texts_of_cell(const JsonValue& cell) {
  return texts_in(cell.text.starts_with("[\"") ? unpacked(cell) : cell);
}

bool is_within(const Texts& texts, const Message& message) {
  return std::ranges::all_of(
      texts, [&](const std::string& text) { return message.content.find(trim(text)) != std::string::npos; });
}

void take(JsonValue& column, std::string_view role, Row& row) {
  row.used.push_back(fmt::format("{} from \"{}\"", role, excerpt(column.key, 40)));
  column = {};
}

bool names_context(std::string_view name) {
  constexpr auto keys = name_list("context", "passage", "document", "article", "paragraph", "story");
  std::string key = column_key(name);
  if (key.ends_with('s')) key.pop_back();
  return std::ranges::count(keys, key) > 0;
}

// Such as "choice_A", "option_b" or "C", in the order of their letters.
std::vector<JsonValue*> lettered_columns(JsonValue& object) {
  std::vector<JsonValue*> columns;
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    const auto column = std::ranges::find_if(object.children, [&](const JsonValue& member) {
      if (member.text.empty() || member.key.empty() || (member.key.back() | ' ') != letter) return false;
      const std::string key = column_key(std::string_view{member.key}.substr(0, member.key.size() - 1));
      return member.key.size() == 1 || key == "choice" || key == "option";
    });
    if (column == object.children.end()) break;
    columns.push_back(&*column);
  }
  return columns.size() > 1 ? columns : std::vector<JsonValue*>{};
}

bool starts_with_letter(std::string_view option, char letter) {
  if (option.starts_with('(')) option.remove_prefix(1);
  return option.size() > 2 && option[0] == letter &&
         (option[1] == '.' || option[1] == ')' || option[1] == ':');
}

void add_options(JsonValue& object, Message& message, Row& row) {
  std::vector<JsonValue*> columns = lettered_columns(object);
  Texts options;
  for (const JsonValue* column : columns) options.push_back(column->text);
  for (JsonValue& member : object.children) {
    const std::string key = column_key(member.key);
    if (!options.empty() || (key != "choices" && key != "options")) continue;
    options = texts_of_cell(member);
    columns = {&member};
  }
  if (options.size() < 2 || options.size() > most_options) return;
  for (JsonValue* column : columns) take(*column, "options", row);
  // Short options, such as "2" and "3", may well be words of the question too.
  const bool has_lines = message.content.find('\n') != std::string::npos;
  if (has_lines && is_within(options, message)) return;
  message.content += '\n';
  for (char letter = 'A'; const std::string& option : options) {
    message.content +=
        starts_with_letter(option, letter) ? '\n' + option : fmt::format("\n{}. {}", letter, option);
    ++letter;
  }
}

}  // namespace

void add_context(JsonValue& column, Message& message, Row& row) {
  Texts texts = texts_of_cell(column);
  if (texts.empty()) texts = {column.json()};
  take(column, "context", row);
  if (is_within(texts, message)) return;
  std::string text = fmt::format("{}\n\n", fmt::join(texts, "\n\n"));
  if (message.parts.empty()) {
    message.content.insert(0, text);
  } else {
    message.parts.insert(message.parts.begin(), {.data = std::move(text)});
  }
}

void add_detected_parts(JsonValue& object, const DataColumnNames& given, Message& message, Row& row) {
  if (!message.parts.empty()) return;
  add_options(object, message, row);
  for (auto member = object.children.rbegin(); member != object.children.rend(); ++member) {
    const bool has_content = !member->children.empty() || (member->is_text() && !trim(member->text).empty());
    if (!has_content || !names_context(member->key)) continue;
    const std::optional<ColumnMatch> match = match_column(member->key, given);
    if (!match || match->rank > 0) add_context(*member, message, row);
  }
}

void add_instruction_input(JsonValue& object, Message& message, Row& row) {
  for (JsonValue& member : object.children) {
    const std::string key = column_key(member.key);
    if (!member.is_text() || trim(member.text).empty() || (key != "input" && key != "context")) continue;
    row.used.push_back(fmt::format("then \"{}\"", member.key));
    message.content += "\n\n" + std::exchange(member, {}).text;
  }
}

}  // namespace inferometer::workload
