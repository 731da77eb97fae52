#include "report/studies/files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "base/number.hpp"
#include "report/exports/csv.hpp"
#include "report/figures_json.hpp"
#include "report/run_folder.hpp"
#include "report/studies/summary.hpp"

namespace inferometer::report {
namespace {

using metrics::Estimate;

struct FigureColumn {
  std::string name;
  std::function<std::optional<Estimate>(const StudyRow&)> of;
};

// Those that some row has, with the two of the Pareto chart first.
std::vector<FigureColumn> figure_columns(const StudyTable& table) {
  std::vector<FigureColumn> columns{{"load", &StudyRow::load},
                                    {expr::figure_name(table.rate) + "_per_gpu",
                                     [&](const StudyRow& row) { return row.for_each_gpu(table.rate); }}};
  std::vector<expr::Figure> figures{table.rate, user_speed};
  for (const StudyRow& row : table.rows) {
    for (const auto& [figure, estimate] : row.figures) {
      if (std::ranges::count(figures, figure) == 0) figures.push_back(figure);
    }
  }
  for (const expr::Figure& figure : figures)
    columns.push_back(
        {expr::figure_name(figure), [figure](const StudyRow& row) { return row.figure(figure); }});
  return columns;
}

std::string_view load_unit_of(const StudyRow& row) { return row.load ? row.readings.front().load_unit : ""; }

std::string number_cell(std::optional<double> number) { return number ? fmt::format("{:.9g}", *number) : ""; }

// A negative number is no formula, and needs no mark.
std::string value_cell(const std::string& value) {
  const bool is_number =
      value.find_first_not_of("-.0123456789") == std::string::npos && parse_number<double>(value);
  return is_number ? value : csv_text(value);
}

// Each with its column's name.
std::vector<RunLabel> fact_cells(const StudyRow& row) {
  const auto truth = [](std::optional<bool> value) { return value ? fmt::to_string(*value) : ""; };
  return {{"stage", number_cell(row.stage())},
          {"repeats", std::to_string(row.readings.size())},
          {"status", std::string{name_of(row.standing)}},
          {"reason", csv_text(row.remark)},
          {"meets_targets", truth(row.meets_targets)},
          {"on_front", truth(row.on_front)},
          {"predicted", truth(row.is_predicted())},
          {"folder", csv_text(row.folder)},
          {"gpus", number_cell(row.gpus())},
          {"load_unit", std::string{load_unit_of(row)}}};
}

void write_row(json::Writer& json, const StudyRow& row, std::span<const FigureColumn> columns) {
  write_labels(json, "values", row.values);
  write_labels(json, "settings", row.settings);
  json.field("stage", row.stage());
  json.field("repeats", row.readings.size());
  json.field("status", name_of(row.standing));
  json.field("reason", row.remark);
  json.field("meets_targets", row.meets_targets);
  json.field("on_front", row.on_front);
  json.field("predicted", row.is_predicted());
  json.field("folder", row.folder);
  json.field("gpus", row.gpus());
  json.field("load_unit", load_unit_of(row));
  json.key("figures").object([&] {
    for (const FigureColumn& column : columns) {
      const std::optional<Estimate> estimate = column.of(row);
      if (!estimate) continue;
      json.key(column.name).object([&] {
        json.field("value", estimate->value);
        json.field("low", estimate->low);
        json.field("high", estimate->high);
      });
    }
  });
}

}  // namespace

std::string study_json(const StudyTable& table, const StudyIndex& index) {
  const std::vector<FigureColumn> columns = figure_columns(table);
  return json_object([&](json::Writer& json) {
    write_study_index(json, index);
    json.field("result", study_headline(table).text);
    json.field("meets_targets", table.targets.empty() ? std::nullopt : std::optional{table.meets_targets()});
    json.field("best", table.winners.size() == 1 ? table.winners.front().row : std::nullopt);
    write_objects(json, "best_by_workload", table.winners, [&](const Winner& winner) {
      json.field("workload", winner.workload);
      json.field("point", winner.row);
    });
    write_objects(json, "points", table.rows, [&](const StudyRow& row) { write_row(json, row, columns); });
  });
}

std::string study_csv(const StudyTable& table) {
  const std::vector<std::string> keys = study_keys(table, true);
  const std::vector<FigureColumn> columns = figure_columns(table);
  // A varied key keeps its name, and a column of ours gives way.
  const auto own_name = [&](const std::string& name) {
    return std::ranges::count(keys, name) > 0 ? "run_" + name : name;
  };
  Row heading;
  for (const std::string& key : keys) heading.push_back(csv_text(key));
  for (const RunLabel& cell : fact_cells({})) heading.push_back(own_name(cell.key));
  for (const FigureColumn& column : columns)
    heading.insert(heading.end(), {own_name(column.name), column.name + "_low", column.name + "_high"});
  std::string text = fmt::format("{}\n", fmt::join(heading, ","));
  for (const StudyRow& row : table.rows) {
    Row cells;
    for (const std::string& key : keys) cells.push_back(value_cell(value_at(row, key)));
    for (RunLabel& cell : fact_cells(row)) cells.push_back(std::move(cell.value));
    for (const FigureColumn& column : columns) {
      const std::optional<Estimate> one = column.of(row);
      if (one)
        cells.insert(cells.end(), {number_cell(one->value), number_cell(one->low), number_cell(one->high)});
      if (!one) cells.resize(cells.size() + 3);
    }
    text += fmt::format("{}\n", fmt::join(cells, ","));
  }
  return text;
}

void save_study(const std::filesystem::path& folder, const StudyTable& table, const StudyIndex& index,
                html::Runs overlaid) {
  replace_file(folder / study_file, study_json(table, index));
  replace_file(folder / study_csv_file, study_csv(table));
  replace_file(folder / page_file, study_page(table, index.title, overlaid));
}

void save_summary(const std::filesystem::path& folder, const StudyTable& table, const std::string& title,
                  html::Runs overlaid) {
  const std::array files{std::pair{study_file, study_json(table, {.title = title})},
                         std::pair{study_csv_file, study_csv(table)},
                         std::pair{page_file, study_page(table, title, overlaid)}};
  const auto is_saved = [&](const auto& file) {
    std::error_code ignored;
    return std::filesystem::file_size(folder / file.first, ignored) == file.second.size() &&
           read_file(folder / file.first, file.second.size()) == file.second;
  };
  if (std::ranges::all_of(files, is_saved)) return;
  clear_study_files(folder);
  for (const auto& [name, text] : files) replace_file(folder / name, text);
}

void clear_study_files(const std::filesystem::path& folder) { RunFolder{folder, ""}.clear(study_file); }

}  // namespace inferometer::report
