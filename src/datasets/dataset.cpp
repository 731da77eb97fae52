#include "datasets/dataset.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "input/files.hpp"
#include "schedule/python_random.hpp"

namespace inferometer::workload {
namespace {

// Draws from a window that moves through the rows, and empties it before the next pass starts.
RawRows in_random_order(RawRows rows, Rng rng) {
  return stream_of([rows = std::move(rows), rng, window = std::vector<RawRow>{},
                    bytes = std::size_t{0}]() mutable -> std::optional<RawRow> {
    while (rows && !RowBudget{window.size(), bytes}.reaches(shuffle_window)) {
      if (std::optional<RawRow> row = rows->next()) {
        bytes += row->json.size();
        window.push_back(std::move(*row));
      } else {
        rows.reset();
      }
    }
    if (window.empty()) return std::nullopt;
    std::swap(window[rng.below(window.size())], window.back());
    RawRow row = std::move(window.back());
    window.pop_back();
    bytes -= row.json.size();
    return row;
  });
}

RowBudget head_budget(const DatasetPlan& reading, const RawRow& last) {
  if (reading.preload) return preloaded_head;
  return last.format == "YAML" ? yaml_head : dataset_head;
}

// False if the row is left out.
bool transform_row(RawRow& row, const expr::jmespath::Expression& transform) try {
  const json::Value result = transform.search(row.parse());
  row.json = result.compact();
  return expr::jmespath::is_truthy(result);
} catch (const BadRow& bad) {
  row.problem = bad.what();
  return true;
} catch (const Error& error) {
  row.problem = fmt::format("{} does not fit data.transform: {}", excerpt(row.json, 100),
                            error.diagnostics().front().problem);
  return true;
}

}  // namespace

std::vector<std::string> list_dataset_files(const DatasetPlan& plan, const std::string& path) {
  if (plan.subset.empty() && plan.split.empty()) return input::list_data_files(path);
  return input::list_hub_files({.name = path.substr(std::string_view{"hf://datasets/"}.size()),
                                .config = plan.subset,
                                .split = plan.split});
}

RawRows Dataset::read_files() const {
  return stream_of([this, file = std::size_t{0}, taken = std::uint64_t{0},
                    rows = RawRows{}]() mutable -> std::optional<RawRow> {
    for (; file < files_.size(); ++file, rows.reset()) {
      if (!rows) rows = read_raw_rows(input::open_bytes(files_[file]), files_[file], columns_);
      while (std::optional<RawRow> row = rows->next()) {
        row->file = file;
        row->number = taken++;
        if (!transform_ || transform_row(*row, *transform_)) return row;
      }
    }
    return std::nullopt;
  });
}

Dataset::Dataset(std::string name, std::vector<std::string> files, DataColumnNames columns,
                 const DatasetPlan& reading)
    : name_{std::move(name)}, files_{std::move(files)}, columns_{std::move(columns)} {
  for (const std::string& file : files_) folders_.push_back(std::filesystem::path{file}.parent_path());
  if (!reading.transform.empty()) transform_.emplace(reading.transform);
  const RawRows pass = read_files();
  for (RowBudget read; head_.empty() || !read.reaches(head_budget(reading, head_.back()));) {
    std::optional<RawRow> row = pass->next();
    head_is_all_ = !row;
    if (!row) break;
    read.add(*row);
    head_.push_back(std::move(*row));
  }
  if (head_.empty()) {
    throw Error{Diagnostic{.file = name_,
                           .problem = transform_ ? "none of its rows is chosen by " + reading.transform
                                                 : "this dataset has no rows",
                           .hint = "check that this is the file you meant"}};
  }
}

RawRows Dataset::start_pass(std::optional<Rng> shuffle) const {
  RawRows pass = head_is_all_ ? stream_over<RawRow>(head_) : read_files();
  return shuffle ? in_random_order(std::move(pass), *shuffle) : std::move(pass);
}

RawRows Dataset::start_python_pass(Seed seed) const {
  if (!head_is_all_) return start_pass(Rng{seed});
  std::vector<std::uint32_t> order(head_.size());
  std::iota(order.begin(), order.end(), 0U);
  schedule::PythonRandom{seed}.shuffle(order);
  return stream_of([this, order = std::move(order), next = std::size_t{0}]() mutable {
    return next < order.size() ? std::optional{head_[order[next++]]} : std::nullopt;
  });
}

std::string Dataset::describe() const {
  const bool is_parquet = input::data_extension(file_of(head_.front())) == "parquet";
  return fmt::format("{}{}, {}", files_.size() > 1 ? count_of(files_.size(), "file") + " of " : "",
                     is_parquet ? "Parquet" : head_.front().format,
                     head_is_all_ ? count_of(head_.size(), "row") : "streamed");
}

}  // namespace inferometer::workload
