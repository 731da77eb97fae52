#include "report/exports/frame.hpp"

#include <fmt/core.h>

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "json/writer.hpp"
#include "records/run_file.hpp"
#include "report/exports/cells.hpp"
#include "report/figures_json.hpp"
#include "report/rebuild.hpp"

namespace inferometer::report {
namespace {

// Its first row only declares the columns, so that a table without rows has them too.
class Frame {
 public:
  void text(std::string_view name, std::string_view value) {
    Column& column = next(name, "text");
    add(column, value.empty() ? -1 : std::ssize(column.texts));
    if (!value.empty() && is_declared_) column.texts.emplace_back(value);
  }
  void category(std::string_view name, std::string_view value) {
    Column& column = next(name, "category");
    if (value.empty() || !is_declared_) {
      add(column, -1);
      return;
    }
    auto place = column.places.find(value);
    if (place == column.places.end()) {
      place = column.places.emplace(value, column.texts.size()).first;
      column.texts.emplace_back(value);
    }
    add(column, place->second);
  }
  void number(std::string_view name, std::integral auto value) {
    add(next(name, "int"), static_cast<std::int64_t>(value));
  }
  template <std::integral T>
  void number(std::string_view name, std::optional<T> value) {
    add(next(name, "int?"),
        value ? static_cast<std::int64_t>(*value) : std::numeric_limits<std::int64_t>::min());
  }
  void number(std::string_view name, std::optional<double> value) {
    add(next(name, "float"),
        std::bit_cast<std::int64_t>(value.value_or(std::numeric_limits<double>::quiet_NaN())));
  }
  void seconds(std::string_view name, std::optional<Nanoseconds> time) {
    number(name, time ? std::optional{time->count() / 1e9} : std::nullopt);
  }
  void end(const RunInfo& info) {
    add(next("predicted", "bool"), info.prediction ? 1 : 0);
    is_declared_ = true;
    at_ = 0;
  }

  std::size_t rows() const { return columns_.front().cells.size(); }

  void write(OutputFile& out) && {
    const auto describe = [&](json::Writer& json) {
      json.field("rows", rows());
      write_objects(json, "columns", columns_, [&](const Column& column) {
        json.field("name", column.name);
        json.field("type", column.type);
        write_list(json, "texts", column.texts);
      });
    };
    const std::string heading = json_object(describe, json::Writer::Layout::one_line);
    out.write(std::string(8 - heading.size() % 8, ' '));  // Which aligns the cells.
    out.write(heading);
    for (Column& column : columns_) {
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast)
      out.write(
          {reinterpret_cast<const char*>(column.cells.data()), column.cells.size() * sizeof(std::int64_t)});
      column = {};
    }
  }

 private:
  struct Column {
    std::string name;
    std::string_view type;
    std::vector<std::int64_t> cells;
    std::vector<std::string> texts;
    std::map<std::string, std::int64_t, std::less<>> places;  // Of a category's texts.
  };

  Column& next(std::string_view name, std::string_view type) {
    return is_declared_ ? columns_[at_++] : columns_.emplace_back(Column{std::string{name}, type});
  }
  void add(Column& column, std::int64_t cell) const {
    if (is_declared_) column.cells.push_back(cell);
  }

  std::vector<Column> columns_;
  std::size_t at_ = 0;
  bool is_declared_ = false;
};

}  // namespace

void write_requests_frame(const RunFolder& run, const ReportChanges& changes, OutputFile& out) {
  records::RunFile file = records::read_run_file(run.path(run_file));
  changes(file.info);
  const std::string log = run.path(log_file);
  Frame frame;
  const auto add = [&](const Record& record) {
    request_cells(frame, record);
    frame.text("session_id", record.turn ? std::string_view{record.turn->session_id} : "");
    frame.number("turn", record.turn ? std::optional{record.turn->turn} : std::nullopt);
    frame.end(file.info);
  };
  add({});
  std::vector<std::uint64_t> found(file.info.load.stages.size());
  const std::optional<TimeWindow>& window = file.info.report.window;
  const records::LogSummary summary = records::read_log(log, [&](const Record& record) {
    if (record.id.phase != Phase::measure) return;
    if (record.id.stage >= found.size()) throw Error{fmt::format("the run has no stage {}", record.id.stage)};
    ++found[record.id.stage];
    if (!window || window->holds(record.end)) add(record);
  });
  warn_of_gaps(summary, log);
  records::refuse_surplus(file, found, log);
  const std::uint64_t written = std::reduce(file.record_counts.begin(), file.record_counts.end());
  if (const std::uint64_t held = std::reduce(found.begin(), found.end()); held < written) {
    log::warning(
        {.file = log,
         .problem = fmt::format("holds {} of the run's {}", with_commas(held), count_of(written, "record"))});
  }
  std::move(frame).write(out);
}

void write_stages_frame(const RunFolder& run, const ReportChanges& changes, OutputFile& out) {
  const StoredRun stored = read_run(run, changes);
  Frame frame;
  const auto add = [&](const Section& section) {
    frame.number("stage", section.stage.value_or(0));
    section_cells(frame, stored.info, section);
    frame.end(stored.info);
  };
  add(stored.sections.summary);
  for (const Section& stage : stored.sections.stages) add(stage);
  std::move(frame).write(out);
}

}  // namespace inferometer::report
