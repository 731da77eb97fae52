#include <fmt/core.h>
#include <simdjson.h>

#include <map>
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

struct Places {
  ByRole<std::optional<std::size_t>> columns;
  std::optional<LogColumns> log;
  std::string repeated_name;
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
      place_ = std::exchange(last_line_, objects_.line()) == objects_.line() ? place_ + 1 : 0;
      if (!parse(*object) || (!reader_ && !take_as_header())) continue;
      if (members_.names != placed_->first) place_columns();
      const Places& places = placed_->second;
      if (!places.repeated_name.empty()) {
        findings_.add_bad_row(
            {plan_.file, objects_.line(), fmt::format("this row has {} twice", places.repeated_name)});
        continue;
      }
      const Cells cells = cells_at(places);
      std::optional<LogRow> logged;
      if (places.log && reader_->leaves_out(logged.emplace(*places.log, members_.values, *object))) continue;
      auto read = logged ? reader_->read_request(cells, *logged, objects_.line())
                         : reader_->read(cells, objects_.line(), lacks_output_);
      if (Diagnostic* fault = std::get_if<Diagnostic>(&read)) {
        findings_.add_bad_row(std::move(*fault));
      } else if (reader_->admit(std::get<TraceRow>(read), cells)) {
        std::get<TraceRow>(read).place = place_;
        return std::get<TraceRow>(std::move(read));
      }
    }
    if (!before_header_.empty()) throw Error{before_header_[fullest_]};
    return std::nullopt;
  }

 private:
  Cells cells_at(const Places& places) const {
    Cells cells;
    for (const Role role : all_roles) {
      if (const auto column = places.columns[role])
        cells[role] = role == Role::text ? members_.values[*column] : trim(members_.values[*column]);
    }
    return cells;
  }

  bool parse(std::string& object) {
    try {
      members_.read(object);
      return true;
    } catch (const simdjson::simdjson_error& error) {
      findings_.add_bad_row({plan_.file, objects_.line(),
                             fmt::format("this row is not valid JSON: {}", error.what()),
                             object.find(R"(\x22)") != npos
                                 ? "add escape=json to nginx's log_format"
                                 : "names and text need double quotes, and NaN and Infinity are not JSON"});
      return false;
    }
  }

  // The first row that has every column is the header, as a log may start with failed requests.
  bool take_as_header() {
    constexpr std::size_t max_rows_before = 10'000;
    const std::vector<std::string_view> names{members_.names.begin(), members_.names.end()};
    Header header;
    try {
      header = read_header(names, members_.values, plan_, objects_.line());
    } catch (const Error& error) {
      if (names.size() > most_members_) {
        most_members_ = names.size();
        fullest_ = before_header_.size();
      }
      before_header_.push_back(error.diagnostics().front());
      if (before_header_.size() > max_rows_before) throw Error{before_header_[fullest_]};
      return false;
    }
    for (Diagnostic& fault : std::exchange(before_header_, {})) {
      fault.hint.clear();
      findings_.add_bad_row(std::move(fault));
    }
    // In aiperf's rows it is optional. Elsewhere, a row without what the first one had is a mistake.
    may_lack_output_ = header.format == TraceFormat::mooncake || !header.columns[Role::output];
    map_ = plan_.columns;
    map_.timestamp = header.names[Role::time];
    reader_.emplace(plan_, std::move(header), Notation{"JSON"}, findings_);
    place_columns();
    return true;
  }

  // Rows may have other members than the header, but not a time in another unit.
  void place_columns() {
    constexpr std::size_t most_kept = 1000;
    if (places_.size() == most_kept) places_.clear();
    const auto [placed, is_new] = places_.try_emplace(members_.names);
    placed_ = &*placed;
    Places& places = placed->second;
    if (is_new) places = find_places();
    for (const Role role : {Role::input, Role::output}) {
      if (const auto column = places.columns[role]) reader_->rename(role, members_.names[*column]);
    }
    lacks_output_ = may_lack_output_ && !places.columns[Role::output] &&
                    !has_stray_number(members_.values, places.columns);
  }

  Places find_places() const {
    const std::vector<std::string_view> names{members_.names.begin(), members_.names.end()};
    Places places;
    for (const Role role : all_roles) {
      const std::vector<std::size_t> found = columns_named(role, names, map_);
      if (!found.empty()) places.columns[role] = found.front();
      if (found.size() > 1) places.repeated_name = names[found.front()];
    }
    if (reader_->reads_requests()) places.log.emplace(members_.names, map_);
    return places;
  }

  input::JsonReader objects_;
  const TracePlan& plan_;
  Findings& findings_;
  Members members_;
  TraceColumns map_;
  // By a row's names. A gateway's rows come in many shapes, each with hundreds of them.
  std::map<std::vector<std::string>, Places> places_;
  const decltype(places_)::value_type* placed_ = nullptr;
  std::optional<RowReader> reader_;
  std::vector<Diagnostic> before_header_;
  std::size_t fullest_ = 0, most_members_ = 0;  // Of those rows. Its message lists the most names.
  std::uint64_t last_line_ = 0;
  std::uint32_t place_ = 0;
  bool may_lack_output_ = false, lacks_output_ = false;
};

}  // namespace

std::unique_ptr<TraceRows> read_json_trace(input::OpenText text, const TracePlan& plan, Findings& findings) {
  return std::make_unique<JsonRows>(std::move(text), plan, findings);
}

}  // namespace inferometer::workload
