#include "datasets/row.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "datasets/columns.hpp"
#include "input/csv.hpp"

namespace inferometer::workload {
namespace {

using Texts = std::vector<std::string>;

constexpr std::size_t most_options = 26;

bool holds_text(const json::Value& member) {
  constexpr auto keys =
      name_list("text", "content", "sentences", "passagetext", "paragraphtext", "pagecontent");
  return member.is_set() && std::ranges::count(keys, input::column_key(member.key)) > 0;
}

// Those of a text, of a list of them, or of an object's text. Empty for anything else. An object's other
// members are added to `left`.
Texts texts_in(const json::Value& value, std::set<std::string>& left) {
  if (value.is_object()) {
    const auto text = std::ranges::find_if(value.children, holds_text);
    if (text == value.children.end()) return {};
    for (const json::Value& member : value.children) {
      if (&member != &*text && member.is_set() && !is_bookkeeping(member.key)) left.insert(member.key);
    }
    return texts_in(*text, left);
  }
  if (!value.is_list()) return trim(value.text).empty() ? Texts{} : Texts{value.text};
  Texts texts;
  for (const json::Value& item : value.children) {
    const Texts inner = texts_in(item, left);
    if (inner.empty()) return {};
    texts.push_back(fmt::to_string(fmt::join(inner, "\n")));
  }
  return texts;
}

// Unlike an id, a file's name or a link.
bool is_prose(const std::string& text) {
  return text.ends_with('.') ||
         std::ranges::any_of(trim(text), [](unsigned char c) { return c <= ' ' || c >= 0x80; });
}

bool is_within(const Texts& texts, const Message& message) {
  return std::ranges::all_of(
      texts, [&](const std::string& text) { return message.content.find(trim(text)) != std::string::npos; });
}

void take(json::Value& column, std::string_view role, Row& row) {
  row.used.push_back(fmt::format("{} from \"{}\"", role, excerpt(column.key, 40)));
  column = {};
}

bool is_given(const json::Value& column, const DataColumnNames& given) {
  const std::optional<ColumnMatch> match = match_column(column.key, given);
  return match && match->rank == 0;
}

// A question is about a story or an article; beside a prompt, that is as likely to be the reply.
bool holds_context(const json::Value& column, bool is_question) {
  constexpr auto subjects = name_list("passage", "document", "article", "paragraph", "story");
  std::string key = input::column_key(column.key);
  if (key.ends_with('s')) key.pop_back();
  if (key != "context" && (!is_question || std::ranges::count(subjects, key) == 0)) return false;
  std::set<std::string> left;
  return std::ranges::any_of(texts_in(unpacked_if_json(column), left), is_prose);
}

// Such as "choice_A", "option_b" or "C", in the order of their letters.
std::vector<json::Value*> lettered_columns(json::Value& object) {
  std::vector<json::Value*> columns;
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    const auto column = std::ranges::find_if(object.children, [&](const json::Value& member) {
      if (member.text.empty() || member.key.empty() || (member.key.back() | ' ') != letter) return false;
      const std::string key =
          input::column_key(std::string_view{member.key}.substr(0, member.key.size() - 1));
      return member.key.size() == 1 || key == "choice" || key == "option" || key == "op";
    });
    if (column == object.children.end()) break;
    columns.push_back(&*column);
  }
  return columns.size() > 1 ? columns : std::vector<json::Value*>{};
}

bool starts_with_letter(std::string_view option, char letter) {
  if (option.starts_with('(')) option.remove_prefix(1);
  return option.size() > 2 && option[0] == letter &&
         (option[1] == '.' || option[1] == ')' || option[1] == ':');
}

// A list of texts or of labelled ones, or a map from letters. An API's "choices" are objects with no label.
Texts options_in(const json::Value& column) {
  json::Value value = unpacked_if_json(column);
  Texts options;
  if (value.is_object() && !value["text"].is_list()) {
    for (const json::Value* member : lettered_columns(value)) options.push_back(member->text);
    const auto count =
        std::ranges::count_if(value.children, [](const json::Value& m) { return !m.text.empty(); });
    return std::ssize(options) == count ? options : Texts{};
  }
  for (const json::Value& item : (value.is_object() ? value["text"] : value).children) {
    const bool is_labelled = item["label"].is_set() || item["key"].is_set();
    const std::string& text = (is_labelled ? item[item["text"].is_set() ? "text" : "value"] : item).text;
    if (trim(text).empty()) return {};
    options.push_back(text);
  }
  return options;
}

// After its letter or number, or on a line of its own. Short options, such as "2" and "3", may well be mere
// words of the question too.
bool lists_option(std::string_view prompt, std::string_view option, char letter) {
  if (starts_with_letter(option, letter)) return prompt.find(option) != std::string_view::npos;
  for (std::size_t at = 0; (at = prompt.find(option, at)) != std::string_view::npos; ++at) {
    const std::size_t last = prompt.substr(0, at).find_last_not_of(" \t-*");
    if (last == std::string_view::npos) continue;
    const std::string_view after = prompt.substr(at + option.size(), 1);
    if (prompt[last] == '\n' && trim(after).empty() && after != " ") return true;
    if (std::string_view{".):]"}.find(prompt[last]) == std::string_view::npos) continue;
    const std::string_view before = prompt.substr(0, last);
    const std::string_view label = before.substr(before.find_last_of(" \t\n([") + 1);
    if (equal_ignoring_case(label, std::string(1, letter)) || label == std::to_string(letter - 'A' + 1))
      return true;
  }
  return false;
}

void add_options(json::Value& object, const DataColumnNames& given, bool is_question, Message& message,
                 Row& row) {
  std::vector<json::Value*> columns = lettered_columns(object);
  // "a" and "b" are often two replies to compare.
  if (!columns.empty() && columns.front()->key.size() == 1 && (!is_question || columns.size() < 3))
    columns.clear();
  Texts options;
  for (const json::Value* column : columns) options.push_back(column->text);
  for (json::Value& member : object.children) {
    const std::string key = input::column_key(member.key);
    if (!options.empty() || (key != "options" && (key != "choices" || !is_question))) continue;
    options = options_in(member);
    columns = {&member};
  }
  if (options.size() < 2 || options.size() > most_options) return;
  if (std::ranges::any_of(columns, [&](const json::Value* column) { return is_given(*column, given); }))
    return;
  for (json::Value* column : columns) take(*column, "options", row);
  bool are_listed = true;
  for (char letter = 'A'; const std::string& option : options)
    are_listed = are_listed && lists_option(message.content, trim(option), letter++);
  if (are_listed) return;
  message.content += '\n';
  for (char letter = 'A'; const std::string& option : options) {
    message.content +=
        starts_with_letter(option, letter) ? '\n' + option : fmt::format("\n{}. {}", letter, option);
    ++letter;
  }
}

}  // namespace

void add_context(json::Value& column, Message& message, Row& row) {
  std::set<std::string> left;
  Texts texts = texts_in(unpacked_if_json(column), left);
  if (texts.empty()) {
    texts = {column.is_text() ? column.text : column.json()};
  } else {
    for (const std::string& key : left) row.unused.push_back(column.key + '.' + key);
  }
  take(column, "context", row);
  if (is_within(texts, message)) return;
  std::string text = fmt::format("{}\n\n", fmt::join(texts, "\n\n"));
  if (message.parts.empty()) {
    message.content.insert(0, text);
  } else {
    message.parts.insert(message.parts.begin(), {.data = std::move(text)});
  }
}

void add_detected_parts(json::Value& object, std::string_view prompt_key, const DataColumnNames& given,
                        Message& message, Row& row) {
  if (!message.parts.empty()) return;
  constexpr auto questions = name_list("question", "questions", "query", "problem");
  const bool is_question = std::ranges::count(questions, prompt_key) > 0;
  add_options(object, given, is_question, message, row);
  for (json::Value& member : object.children | std::views::reverse) {
    if (holds_context(member, is_question) && !is_given(member, given)) add_context(member, message, row);
  }
}

void add_instruction_input(json::Value& object, Message& message, Row& row) {
  for (json::Value& member : object.children) {
    const std::string key = input::column_key(member.key);
    if (!member.is_text() || trim(member.text).empty() || (key != "input" && key != "context")) continue;
    row.used.push_back(fmt::format("then \"{}\"", member.key));
    message.content += "\n\n" + std::exchange(member, {}).text;
  }
}

}  // namespace inferometer::workload
