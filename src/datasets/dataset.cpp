#include "datasets/dataset.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "input/files.hpp"

namespace inferometer::workload {
namespace {

class MemoryPass final : public Dataset::Pass {
 public:
  explicit MemoryPass(const std::vector<RawRow>& rows) : rows_{rows} {}

  std::optional<RawRow> next() override {
    return taken_ < rows_.size() ? std::optional{rows_[taken_++]} : std::nullopt;
  }

 private:
  const std::vector<RawRow>& rows_;
  std::size_t taken_ = 0;
};

// Draws from a window that moves through the rows, and empties it before the next pass starts.
class ShuffledPass final : public Dataset::Pass {
 public:
  ShuffledPass(std::unique_ptr<Pass> rows, Rng rng) : rows_{std::move(rows)}, rng_{rng} {}

  std::optional<RawRow> next() override {
    while (rows_ && !RowBudget{window_.size(), bytes_}.reaches(shuffle_window)) {
      if (std::optional<RawRow> row = rows_->next()) {
        bytes_ += row->json.size();
        window_.push_back(std::move(*row));
      } else {
        rows_.reset();
      }
    }
    if (window_.empty()) return std::nullopt;
    std::swap(window_[rng_.below(window_.size())], window_.back());
    RawRow row = std::move(window_.back());
    window_.pop_back();
    bytes_ -= row.json.size();
    return row;
  }

 private:
  std::unique_ptr<Pass> rows_;
  Rng rng_;
  std::vector<RawRow> window_;
  std::size_t bytes_ = 0;
};

}  // namespace

class Dataset::FilePass final : public Pass {
 public:
  explicit FilePass(const Dataset& dataset) : dataset_{dataset} {}

  std::optional<RawRow> next() override {
    for (; file_ < dataset_.files_.size(); ++file_, rows_.reset()) {
      const std::string& file = dataset_.files_[file_];
      if (!rows_) rows_ = read_raw_rows(open_bytes(file), file, dataset_.columns_);
      if (std::optional<RawRow> row = rows_->next()) {
        row->file = file_;
        row->number = taken_++;
        return row;
      }
    }
    return std::nullopt;
  }

  // Of the row that was last returned.
  std::string_view format() const {
    return data_extension(dataset_.files_[file_]) == "parquet" ? "Parquet" : rows_->format();
  }

 private:
  const Dataset& dataset_;
  std::size_t file_ = 0;
  std::uint64_t taken_ = 0;
  std::unique_ptr<RawRows> rows_;
};

Dataset::Dataset(std::string name, std::vector<std::string> files, DataColumnNames columns)
    : name_{std::move(name)}, files_{std::move(files)}, columns_{std::move(columns)} {
  FilePass pass{*this};
  for (RowBudget read; !read.reaches(dataset_head);) {
    std::optional<RawRow> row = pass.next();
    head_is_all_ = !row;
    if (!row) break;
    if (head_.empty()) format_ = pass.format();
    read.add(*row);
    head_.push_back(std::move(*row));
  }
  if (head_.empty()) {
    throw Error{Diagnostic{.file = name_,
                           .problem = "this dataset has no rows",
                           .hint = "check that this is the file you meant"}};
  }
}

std::unique_ptr<Dataset::Pass> Dataset::start_pass(std::optional<Rng> shuffle) const {
  std::unique_ptr<Pass> pass;
  if (head_is_all_) {
    pass = std::make_unique<MemoryPass>(head_);
  } else {
    pass = std::make_unique<FilePass>(*this);
  }
  if (!shuffle) return pass;
  return std::make_unique<ShuffledPass>(std::move(pass), *shuffle);
}

std::string Dataset::describe() const {
  return fmt::format("{}{}, {}", files_.size() > 1 ? count_of(files_.size(), "file") + " of " : "", format_,
                     head_is_all_ ? count_of(head_.size(), "row") : "streamed");
}

}  // namespace inferometer::workload
