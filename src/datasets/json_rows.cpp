#include <algorithm>
#include <utility>

#include "datasets/columns.hpp"
#include "datasets/fields.hpp"
#include "datasets/json_value.hpp"
#include "datasets/raw_rows.hpp"
#include "input/json_cursor.hpp"

namespace inferometer::workload {
namespace {

constexpr std::size_t unfinished = std::string_view::npos;

// Where the rows start in an object such as {"version": 1, "data": [...]}. Absent if the object is a row.
std::optional<std::size_t> wrapped_rows(std::string_view object, const DataColumnNames& columns) {
  std::optional<std::size_t> found;
  for (std::string_view rest = without_space(object.substr(1)); rest.starts_with('"');) {
    const std::size_t key_end = json_extent(rest).size;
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
    const std::size_t end = json_extent(rest, ",}").size;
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
  const std::string_view object = first.substr(0, json_extent(first).size);
  const std::string_view key = without_space(object.substr(1));
  return (key.starts_with(R"("role")") && object.find(R"("content")") != unfinished) ||
         (key.starts_with(R"("from")") && object.find(R"("value")") != unfinished);
}

class JsonRows final : public RawRows {
 public:
  JsonRows(OpenText text, DataColumnNames columns)
      : cursor_{std::move(text), max_row_bytes,
                "check that its brackets close, and that this is the file you meant"},
        columns_{std::move(columns)} {}

  std::optional<RawRow> next() override {
    while (cursor_.skip_to_value()) {
      if (place_ == Place::after_wrapped_list) {
        skip_wrapper_member();
      } else if (place_ != Place::top && cursor_.front() == ']') {
        cursor_.take(1);
        place_ = place_ == Place::list ? Place::top : Place::after_wrapped_list;
      } else if (place_ != Place::top || !enter_list()) {
        rows_at_top_ = rows_at_top_ || place_ == Place::top;
        const std::uint64_t line = cursor_.line();
        return RawRow{.json = std::string{cursor_.take_value(place_ == Place::top ? "\n" : ",]\n")},
                      .line = line};
      }
    }
    if (std::exchange(place_, Place::top) == Place::top) return std::nullopt;
    return RawRow{.line = cursor_.line(),
                  .problem = "the file ends before its list of rows does; it may be cut short"};
  }

  std::string_view format() const override { return rows_at_top_ ? "JSON lines" : "a JSON array"; }

 private:
  enum class Place : std::uint8_t { top, list, wrapped_list, after_wrapped_list };

  bool enter_list() {
    if (rows_at_top_) return false;
    const std::string_view text = cursor_.peek(std::size_t{256} << 10U);
    if (text.front() == '[' && !list_is_a_row(text)) {
      cursor_.take(1);
      place_ = Place::list;
    } else if (const auto start = text.front() == '{' ? wrapped_rows(text, columns_) : std::nullopt) {
      cursor_.take(*start);
      place_ = Place::wrapped_list;
    }
    return place_ != Place::top;
  }

  void skip_wrapper_member() {
    if (cursor_.front() == '}') place_ = Place::top;
    if (cursor_.front() == '}' || cursor_.front() == ':') {
      cursor_.take(1);
    } else {
      cursor_.take_value(",}");
    }
  }

  JsonCursor cursor_;
  DataColumnNames columns_;
  Place place_ = Place::top;
  bool rows_at_top_ = false;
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
