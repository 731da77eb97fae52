#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "datasets/raw_rows.hpp"
#include "expr/jmespath/expression.hpp"

namespace inferometer::workload {

// A number of rows, and of bytes in them.
struct RowBudget {
  std::size_t rows = 0, bytes = 0;

  void add(const RawRow& row) {
    ++rows;
    bytes += row.json.size();
  }
  bool reaches(RowBudget limit) const { return rows >= limit.rows || bytes >= limit.bytes; }
};

// The rows that are read before the run. If they are all there is, the files are not read again.
constexpr RowBudget dataset_head{20'000, std::size_t{8} << 20U};
// YAML is parsed whole, and slowly, each time that it is opened.
constexpr RowBudget yaml_head{200'000, std::size_t{40} << 20U};
// The rows that a shuffle draws from.
constexpr RowBudget shuffle_window{100'000, std::size_t{32} << 20U};

// The most that `data.preload` holds.
constexpr RowBudget preloaded_head{10'000'000, std::size_t{4} << 30U};

// Those of `path`, or of its `subset` and `split` on the hub.
std::vector<std::string> list_dataset_files(const DatasetPlan& plan, const std::string& path);

// The rows of a list of files.
class Dataset {
 public:
  // Reads the head. `name` stands for all of `files` in messages. Of `reading`, it heeds `transform` and
  // `preload`. Throws Error if there is no row.
  Dataset(std::string name, std::vector<std::string> files, DataColumnNames columns,
          const DatasetPlan& reading = {});

  // Every row once, in order or, with an Rng, shuffled. It must not outlive this.
  RawRows start_pass(std::optional<Rng> shuffle) const;
  // In the order that Python's shuffle gives them, if the head is all of them.
  RawRows start_python_pass(Seed seed) const;

  const std::string& name() const { return name_; }
  const std::string& file_of(const RawRow& row) const { return files_.at(row.file); }
  const std::string& folder_of(const RawRow& row) const { return folders_.at(row.file); }
  const std::vector<RawRow>& head() const { return head_; }
  // Such as "CSV, 20 rows".
  std::string describe() const;

 private:
  RawRows read_files() const;

  std::string name_;
  std::vector<std::string> files_, folders_;
  DataColumnNames columns_;
  std::optional<expr::jmespath::Expression> transform_;
  std::vector<RawRow> head_;
  bool head_is_all_ = false;
};

class Trace;

// For a log that is both the dataset and the trace: reads the rows in the trace's window, and throws Error at
// a time that has no row. The result starts a pass over them in the trace's order, and must outlive that.
std::function<RawRows()> timed_rows(const Dataset& dataset, const Trace& trace);

}  // namespace inferometer::workload
