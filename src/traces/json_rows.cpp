#include <fmt/core.h>
#include <simdjson.h>

#include <utility>

#include "base/text.hpp"
#include "input/table.hpp"
#include "traces/row_reader.hpp"

namespace inferometer::workload {
namespace {

namespace ondemand = simdjson::ondemand;

// An object as a table's row. Members of inner objects have names such as "usage.prompt_tokens".
class Members {
 public:
  // Throws simdjson_error. The values are valid while `text` is, until the next call.
  void read(std::string& text) {
    names.clear();
    values.clear();
    text.reserve(text.size() + simdjson::SIMDJSON_PADDING);
    ondemand::document document = parser_.iterate(text.data(), text.size(), text.capacity());
    add(document.get_object(), "", 0);
  }

  std::vector<std::string> names;
  std::vector<std::string_view> values;  // Strings are unquoted and null is empty. The rest is as written.

 private:
  void add(ondemand::object object, const std::string& prefix, int depth) {
    constexpr int max_depth = 4;
    for (ondemand::field field : object) {
      std::string name = prefix + std::string{field.unescaped_key().value()};
      ondemand::value value = field.value();
      const ondemand::json_type type = value.type();
      if (type == ondemand::json_type::object && depth < max_depth) {
        add(value.get_object(), name + '.', depth + 1);
        continue;
      }
      const bool is_string = type == ondemand::json_type::string;
      const std::string_view text =
          is_string ? value.get_string().value() : simdjson::to_json_string(value).value();
      names.push_back(std::move(name));
      values.push_back(!is_string && text == "null" ? "" : text);
    }
  }

  ondemand::parser parser_;
};

class JsonRows final : public TraceRows {
 public:
  JsonRows(input::OpenText text, const TracePlan& plan, Findings& findings)
      : objects_{std::move(text), std::size_t{16} << 20U,
                 "a trace in JSON has an object for each request, one to a line or in one array"},
        plan_{plan},
        findings_{findings} {}

  std::optional<TraceRow> next() override {
    while (std::string* object = objects_.next()) {
      if (!parse(*object)) continue;
      if (!reader_ || members_.names != placed_names_) place_columns();
      Cells cells;
      for (const Role role : all_roles) {
        if (const auto column = columns_[role]) {
          cells[role] = role == Role::text ? members_.values[*column] : trim(members_.values[*column]);
        }
      }
      auto read = reader_->read(cells, objects_.line(), lacks_output_);
      if (Diagnostic* fault = std::get_if<Diagnostic>(&read)) {
        findings_.add_bad_row(std::move(*fault));
      } else if (reader_->admit(std::get<TraceRow>(read), cells)) {
        return std::get<TraceRow>(std::move(read));
      }
    }
    return std::nullopt;
  }

 private:
  bool parse(std::string& object) {
    try {
      members_.read(object);
      return true;
    } catch (const simdjson::simdjson_error& error) {
      findings_.add_bad_row({plan_.file, objects_.line(),
                             fmt::format("this row is not valid JSON: {}", error.what()),
                             "names and text need double quotes, and NaN and Infinity are not JSON"});
      return false;
    }
  }

  // The first row is the header. Others may have other members, but not a time in another unit.
  void place_columns() {
    placed_names_ = members_.names;
    const std::vector<std::string_view> names{placed_names_.begin(), placed_names_.end()};
    if (!reader_) {
      Header header = read_header(names, members_.values, plan_, objects_.line());
      // In aiperf's rows it is optional. Elsewhere, a row without what the first one had is a mistake.
      may_lack_output_ = header.format == TraceFormat::mooncake || !header.columns[Role::output];
      map_ = plan_.columns;
      map_.timestamp = header.names[Role::time];
      reader_.emplace(plan_, std::move(header), Notation{"JSON"}, findings_);
    }
    for (const Role role : all_roles) {
      const std::vector<std::size_t> found = columns_named(role, names, map_);
      columns_[role] = found.empty() ? std::nullopt : std::optional{found.front()};
      if (found.size() < 2) continue;
      findings_.add_bad_row(
          {plan_.file, objects_.line(), fmt::format("this row has {} twice", names[found.front()])});
    }
    lacks_output_ =
        may_lack_output_ && !columns_[Role::output] && !has_stray_number(members_.values, columns_);
  }

  input::JsonReader objects_;
  const TracePlan& plan_;
  Findings& findings_;
  Members members_;
  TraceColumns map_;
  std::vector<std::string> placed_names_;
  ByRole<std::optional<std::size_t>> columns_;
  std::optional<RowReader> reader_;
  bool may_lack_output_ = false, lacks_output_ = false;
};

}  // namespace

std::unique_ptr<TraceRows> read_json_trace(input::OpenText text, const TracePlan& plan, Findings& findings) {
  return std::make_unique<JsonRows>(std::move(text), plan, findings);
}

}  // namespace inferometer::workload
