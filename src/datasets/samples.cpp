#include "datasets/samples.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "datasets/dataset.hpp"
#include "datasets/row.hpp"
#include "input/csv.hpp"
#include "input/files.hpp"

namespace inferometer::workload {
namespace {

constexpr const char* advice = "mend it, or name the dataset's columns and ground_truth; no row is skipped";

// The readers know only the flags of `data`.
std::string without_advice(const std::string& problem) {
  return problem.substr(0, problem.rfind(". Name one with --data."));
}

// As for the other columns, case and punctuation count only where they tell two names apart.
auto find_truth_column(json::Value& row, const std::string& name) {
  const auto exact = std::ranges::find(row.children, name, &json::Value::key);
  const bool is_ascii = std::ranges::all_of(name, [](unsigned char c) { return c < 0x80; });
  if (exact != row.children.end() || !is_ascii || input::column_key(name).empty()) return exact;
  return std::ranges::find(row.children, input::column_key(name),
                           [](const json::Value& member) { return input::column_key(member.key); });
}

Dataset open_dataset(const DatasetPlan& source) {
  try {
    return {source.path, input::list_data_files(source.path), source.columns};
  } catch (const Error& error) {
    Diagnostic diagnostic = error.diagnostics().front();
    if (diagnostic.hint.find("--data.") != std::string::npos) diagnostic.hint = advice;
    throw Error{diagnostic};
  }
}

}  // namespace

std::shared_ptr<const Sample> take_sample(json::Value& row, const AccuracyDataset& dataset) {
  const std::string& column = dataset.ground_truth;
  auto sample = std::make_shared<Sample>();
  if (column.empty()) return sample;
  const auto found = find_truth_column(row, column);
  if (found == row.children.end()) {
    throw BadRow{fmt::format("it has no column \"{}\" for the ground truth: {}", excerpt(column, 40),
                             excerpt(row.json(), 200))};
  }
  sample->truth = found->is_text() ? found->text : found->json();
  if (!found->is_set() || trim(sample->truth).empty())
    throw BadRow{fmt::format("its ground truth, \"{}\", is empty", excerpt(column, 40))};
  if (std::ranges::count(dataset.data.dataset.columns, column) == 0) row.children.erase(found);
  return sample;
}

std::uint64_t count_samples(const AccuracyDataset& dataset) {
  if (dataset.data.front_end) return dataset.data.front_end->row_count().value();
  const DatasetPlan& source = dataset.data.dataset;
  const Dataset rows = open_dataset(source);
  const auto pass = rows.start_pass(std::nullopt);
  std::uint64_t count = 0;
  for (; count != dataset.most_rows; ++count) {
    const std::optional<RawRow> raw = pass->next();
    if (!raw) break;
    const std::filesystem::path file = rows.file_of(*raw);
    try {
      json::Value value = raw->parse();
      take_sample(value, dataset);
      read_row(std::move(value), source.columns, file.parent_path());
    } catch (const BadRow& bad) {
      throw Error{Diagnostic{file, raw->line, "bad row: " + without_advice(bad.what()), advice}};
    }
  }
  return count;
}

}  // namespace inferometer::workload
