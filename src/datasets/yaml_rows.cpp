#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/json_text.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "base/yaml_escapes.hpp"
#include "datasets/columns.hpp"
#include "datasets/raw_rows.hpp"
#include "input/lines.hpp"

namespace inferometer::workload {
namespace {

// The parser takes the whole text, at a few megabytes a second.
constexpr std::size_t max_yaml_bytes = std::size_t{32} << 20U;

bool is_json_literal(const std::string& text) {
  if (text.empty() || text.size() > 32 || text.find_first_not_of("0123456789+-.eE") != std::string::npos)
    return text == "true" || text == "false";
  return json::try_parse(text).value_or(json::Value{}).is_number();
}

// Writes each value as JSON on the line that it had, so that messages about rows name the right lines.
class JsonWriter final : public YAML::EventHandler {
 public:
  explicit JsonWriter(const std::string& file) : file_{file} {}

  bool is_utf8 = false;  // The whole document.
  std::string json;

  void OnDocumentStart(const YAML::Mark& mark) override {
    // The parser does not move past a stray comma.
    if (std::exchange(document_at_, mark.pos) == mark.pos) refuse(mark, "a comma or a bracket is extra");
    if (!json.empty()) json += ' ';
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!open_.empty()) add(mark, anchor, is_key() ? "\"\"" : "null");
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse(mark, "an alias is inside the block that it names");
    std::string copy = json.substr(found->second.first, found->second.second);
    std::erase(copy, '\n');
    add(mark, YAML::NullAnchor, copy);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& scalar) override {
    const std::string value = is_utf8 ? with_escapes_in_utf8(scalar) : scalar;
    if (open_.empty()) refuse(mark, "it is one text, not a list of prompts");
    if (!is_valid_utf8(value)) refuse(mark, "it is not UTF-8");
    if (is_key() && value == "<<") refuse(mark, "it merges blocks with <<");
    // A prompt that reads 42 is text all the same.
    const bool is_typed = tag == "?" && !is_key() && (open_.back().is_map || open_.size() > 2);
    const bool is_boolean = equal_ignoring_case(value, "true") || equal_ignoring_case(value, "false");
    const std::string literal = is_boolean ? lower_case(value) : value;
    add(mark, anchor, is_typed && is_json_literal(literal) ? literal : json_string(value));
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, false);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, true);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

  [[noreturn]] void refuse(const YAML::Mark& mark, const std::string& cause) const {
    throw Error{Diagnostic{
        file_, static_cast<std::uint64_t>(std::max(mark.line + 1, 0)), "this YAML cannot be read: " + cause,
        "write a list, as in: - prompt: \"TEXT\"; or end the name in .txt if each line is a prompt"}};
  }

 private:
  struct Container {
    bool is_map;
    YAML::anchor_t anchor;
    std::size_t start, values = 0;
  };

  bool is_key() const { return !open_.empty() && open_.back().is_map && open_.back().values % 2 == 0; }

  // Returns where the value starts.
  std::size_t begin(const YAML::Mark& mark) {
    if (json.size() > 4 * max_yaml_bytes) refuse(mark, "its aliases expand to over 128 MiB");
    if (!open_.empty()) {
      if (open_.back().values > 0) json += open_.back().is_map && !is_key() ? ':' : ',';
      ++open_.back().values;
    }
    for (; line_ < mark.line; ++line_) json += '\n';
    return json.size();
  }

  void end(YAML::anchor_t anchor, std::size_t start) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = {start, json.size() - start};
  }

  void add(const YAML::Mark& mark, YAML::anchor_t anchor, std::string_view value) {
    const std::size_t start = begin(mark);
    json += value;
    end(anchor, start);
  }

  void open(const YAML::Mark& mark, YAML::anchor_t anchor, bool is_map) {
    if (is_key()) refuse(mark, "a key is not text; put a prompt that has braces in quotes");
    if (open_.size() > json::Reading{}.max_depth)
      refuse(mark, fmt::format("it nests more than {} levels deep", json::Reading{}.max_depth));
    open_.push_back({is_map, anchor, begin(mark)});
    json += is_map ? '{' : '[';
  }

  void close() {
    json += open_.back().is_map ? '}' : ']';
    end(open_.back().anchor, open_.back().start);
    open_.pop_back();
  }

  const std::string& file_;
  std::vector<Container> open_;
  std::map<YAML::anchor_t, std::pair<std::size_t, std::size_t>> anchors_;  // The start and size of each.
  int line_ = 0, document_at_ = -1;
};

std::string_view next_content(std::string_view& text) {
  while (!text.empty()) {
    const std::string_view line = trim(input::take_line(text));
    if (!line.empty() && !line.starts_with('#') && line != "---") return line;
  }
  return {};
}

}  // namespace

bool looks_like_yaml(std::string_view head, const DataColumnNames& columns) {
  const std::string_view first = next_content(head);
  if (first.starts_with("%YAML")) return true;
  const std::string_view key = first.substr(0, first.find(':'));
  if (key == first || key != lower_case(key)) return false;
  if (key.starts_with("- "))
    return key.find(' ', 2) == std::string_view::npos && holds_a_request(key, columns);
  return key.size() + 1 == first.size() && key.find(' ') == std::string_view::npos &&
         next_content(head).starts_with("- ");
}

RawRows yaml_rows(input::OpenText text, const DataColumnNames& columns) {
  if (input::fill_to(max_yaml_bytes + 1, text.head, *text.rest)) {
    throw Error{Diagnostic{.file = text.file,
                           .problem = "a dataset in YAML may have at most 32 MiB",
                           .hint = "convert it to JSON lines, which have no limit"}};
  }
  std::string lines;
  for (std::string_view rest = text.head; !rest.empty(); lines += '\n') {
    const std::string_view line = input::take_line(rest);
    if (!line.starts_with("```")) lines += line;  // The fence of a pasted file.
  }
  std::istringstream stream{lines};
  JsonWriter writer{text.file};
  writer.is_utf8 = is_valid_utf8(lines);
  try {
    YAML::Parser parser{stream};
    while (parser.HandleNextDocument(writer)) {
    }
  } catch (const YAML::Exception& error) {
    writer.refuse(error.mark, error.msg);
  }
  text.head = std::move(writer.json);
  return stream_of([rows = json_rows(std::move(text), columns)] {
    std::optional<RawRow> row = rows->next();
    if (row) row->format = "YAML";
    return row;
  });
}

}  // namespace inferometer::workload
