#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"
#include "workload/dataset/columns.hpp"
#include "workload/dataset/json_value.hpp"
#include "workload/dataset/raw_rows.hpp"

// Finds where rows end and leaves the parsing for later, since a parser wants a whole document at once.
namespace inferometer::workload {
namespace {

constexpr std::size_t unfinished = std::string_view::npos;
constexpr std::size_t block_bytes = std::size_t{256} << 10U;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

constexpr bool is_space(char c) { return static_cast<unsigned char>(c) <= ' '; }

std::string_view without_space(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  return text;
}

// Past the string that opens at `start`, or at the end of its line if it does not close there.
std::size_t string_end(std::string_view text, std::size_t start) {
  for (std::size_t from = start + 1;;) {
    const std::size_t quote = text.find('"', from);
    if (const std::size_t lf = text.substr(0, quote).find('\n', from); lf != unfinished) return lf;
    if (quote == unfinished) return unfinished;
    std::size_t slashes = 0;
    while (text[quote - 1 - slashes] == '\\') ++slashes;
    if (slashes % 2 == 0) return quote + 1;
    from = quote + 1;
  }
}

// A row that was cut short ends with its line, so that it does not take the next rows with it.
std::size_t container_end(std::string_view text) {
  std::string open;
  char last = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      const std::size_t end = string_end(text, at);
      if (end >= text.size()) return unfinished;
      if (end == at + 1 || text[end - 1] != '"') return end;
      at = end - 1;
    } else if (c == '{' || c == '[') {
      const bool starts_line = c == '{' && at > 0 && text[at - 1] == '\n';
      if (starts_line && last != '[' && last != ':' && (last != ',' || open.back() != '[')) return at - 1;
      open += c;
    } else if (c == '}' || c == ']') {
      open.pop_back();
      if (open.empty()) return at + 1;
    }
    if (!is_space(c)) last = c;
  }
  return unfinished;
}

// Anything but an object, a list or a string goes on to one of `stops`.
std::size_t value_end(std::string_view text, std::string_view stops) {
  if (text.empty()) return unfinished;
  if (text.front() == '"') return string_end(text, 0);
  return text.front() == '{' || text.front() == '[' ? container_end(text) : text.find_first_of(stops, 1);
}

// Where the rows start in an object such as {"version": 1, "data": [...]}. Absent if the object is a row.
std::optional<std::size_t> wrapped_rows(std::string_view object, const DataColumnNames& columns) {
  std::optional<std::size_t> found;
  for (std::string_view rest = without_space(object.substr(1)); rest.starts_with('"');) {
    const std::size_t key_end = string_end(rest, 0);
    if (key_end == unfinished || key_end < 2) break;
    const std::string_view key = rest.substr(1, key_end - 2);
    rest = without_space(rest.substr(key_end));
    if (!rest.starts_with(':')) break;
    rest = without_space(rest.substr(1));
    const std::string_view first = rest.starts_with('[') ? without_space(rest.substr(1)) : "";
    const bool is_plain_list = key == "prompts" || key == "questions" || key == "data";
    const bool is_known = holds_a_request(key, columns) || key == "body";
    if (is_plain_list && !first.empty() && std::ranges::count(columns, key) == 0)
      return object.size() - rest.size() + 1;
    if (is_known) return std::nullopt;
    if (!found && first.starts_with('{') && !match_column(key, columns) && !request_field(key))
      found = object.size() - rest.size() + 1;
    const std::size_t end = value_end(rest, ",}");
    if (end == unfinished) break;
    rest = without_space(rest.substr(end));
    if (!rest.starts_with(',')) break;
    rest = without_space(rest.substr(1));
  }
  return found;
}

// A list of token ids or of messages is one row.
bool list_is_a_row(std::string_view list) {
  const std::string_view first = without_space(list.substr(1));
  if (!first.starts_with('{')) return !first.empty() && first.front() >= '0' && first.front() <= '9';
  const std::string_view object = first.substr(0, container_end(first));
  const std::string_view key = without_space(object.substr(1));
  return (key.starts_with(R"("role")") && object.find(R"("content")") != unfinished) ||
         (key.starts_with(R"("from")") && object.find(R"("value")") != unfinished);
}

class JsonRows final : public RawRows {
 public:
  JsonRows(OpenText text, DataColumnNames columns)
      : buffer_{std::move(text.head)},
        source_{std::move(text.rest)},
        file_{std::move(text.file)},
        columns_{std::move(columns)} {}

  std::optional<RawRow> next() override {
    while (skip_to_value()) {
      if (place_ == Place::after_wrapped_list) {
        skip_wrapper_member();
      } else if (place_ != Place::top && rest().front() == ']') {
        take(1);
        place_ = place_ == Place::list ? Place::top : Place::after_wrapped_list;
      } else if (place_ != Place::top || !enter_list()) {
        rows_at_top_ = rows_at_top_ || place_ == Place::top;
        const std::uint64_t line = line_;
        return RawRow{.json = std::string{take_value(place_ == Place::top ? "\n" : ",]\n")}, .line = line};
      }
    }
    if (std::exchange(place_, Place::top) == Place::top) return std::nullopt;
    return RawRow{.line = line_,
                  .problem = "the file ends before its list of rows does; it may be cut short"};
  }

  std::string_view format() const override { return rows_at_top_ ? "JSON lines" : "a JSON array"; }

 private:
  enum class Place : std::uint8_t { top, list, wrapped_list, after_wrapped_list };

  std::string_view rest() const { return std::string_view{buffer_}.substr(taken_); }

  std::string_view take(std::size_t size) {
    const std::string_view text = rest().substr(0, size);
    for (std::size_t at = text.find('\n'); at != unfinished; at = text.find('\n', at + 1)) ++line_;
    taken_ += text.size();
    return text;
  }

  void want(std::size_t size) {
    if (ended_ || rest().size() >= size) return;
    buffer_.erase(0, std::exchange(taken_, 0));
    ended_ = !fill_to(size + block_bytes, buffer_, *source_);
  }

  std::string_view take_value(std::string_view stops) {
    std::size_t end = value_end(rest(), stops);
    while (end == unfinished && !ended_ && rest().size() <= max_row_bytes) {
      want(std::min(2 * rest().size(), max_row_bytes) + 1);
      end = value_end(rest(), stops);
    }
    check_size(std::min(end, rest().size()));
    return take(end);
  }

  void check_size(std::size_t size) const {
    if (size <= max_row_bytes) return;
    throw Error{Diagnostic{
        .file = file_,
        .line = line_,
        .problem = fmt::format("this row is over the limit of {} bytes", with_commas(max_row_bytes)),
        .hint = "check that its brackets close, and that this is the file you meant"}};
  }

  // Passes space, commas, comments, code fences, and the marks that joining files leaves. False at the end.
  bool skip_to_value() {
    for (std::size_t skipped = 0;; check_size(skipped)) {
      want(byte_order_mark.size());
      const std::string_view text = rest();
      if (text.empty()) return false;
      if (is_space(text.front()) || text.front() == ',') {
        skipped += take(1).size();
      } else if (text.starts_with(byte_order_mark)) {
        skipped += take(byte_order_mark.size()).size();
      } else if (text.starts_with('#') || text.starts_with("//") || text.starts_with("```")) {
        skipped += take_value("\n").size();
      } else {
        return true;
      }
    }
  }

  bool enter_list() {
    if (rows_at_top_) return false;
    want(block_bytes);
    const std::string_view text = rest().substr(0, block_bytes);
    if (text.front() == '[' && !list_is_a_row(text)) {
      take(1);
      place_ = Place::list;
    } else if (const auto start = text.front() == '{' ? wrapped_rows(text, columns_) : std::nullopt) {
      take(*start);
      place_ = Place::wrapped_list;
    }
    return place_ != Place::top;
  }

  void skip_wrapper_member() {
    if (rest().front() == '}') place_ = Place::top;
    if (rest().front() == '}' || rest().front() == ':') {
      take(1);
    } else {
      take_value(",}");
    }
  }

  std::string buffer_;
  std::unique_ptr<ByteSource> source_;
  std::string file_;
  DataColumnNames columns_;
  std::size_t taken_ = 0;
  std::uint64_t line_ = 1;
  Place place_ = Place::top;
  bool ended_ = false, rows_at_top_ = false;
};

}  // namespace

bool looks_like_json(std::string_view head) {
  std::string_view text = without_space(head);
  const bool is_list = text.starts_with('[');
  while (text.starts_with('[')) text = without_space(text.substr(1));
  if (text.starts_with('{')) return without_space(text.substr(1)).starts_with('"');
  return is_list && text.starts_with('"');
}

std::unique_ptr<RawRows> json_rows(OpenText text, const DataColumnNames& columns) {
  return std::make_unique<JsonRows>(std::move(text), columns);
}

}  // namespace inferometer::workload
