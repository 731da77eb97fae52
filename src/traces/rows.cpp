#include "traces/rows.hpp"

#include <fmt/format.h>

#include <deque>
#include <queue>
#include <tuple>
#include <utility>

#include "base/text.hpp"
#include "input/table.hpp"

namespace inferometer::workload {
namespace {

struct Later {
  bool operator()(const TraceRow& a, const TraceRow& b) const {
    return std::tie(a.time, a.line, a.place) > std::tie(b.time, b.line, b.place);
  }
};

// Only rows that are out of place go through the heap, so a sorted file costs one comparison a row.
class OrderedRows final : public TraceRows {
 public:
  OrderedRows(std::unique_ptr<TraceRows> rows, std::size_t reach, std::string file, Findings& findings)
      : rows_{std::move(rows)}, reach_{reach}, file_{std::move(file)}, findings_{findings} {}

  std::optional<TraceRow> next() override {
    while (rows_ && held_ <= reach_) read_row();
    if (!misplaced_.empty() && (in_place_.empty() || Later{}(in_place_.front(), misplaced_.top()))) {
      last_ = misplaced_.top();
      misplaced_.pop();
    } else if (!in_place_.empty()) {
      last_ = std::move(in_place_.front());
      in_place_.pop_front();
    } else {
      return std::nullopt;
    }
    held_ -= last_->weight();
    return last_;
  }

 private:
  void read_row() {
    std::optional<TraceRow> row = rows_->next();
    if (!row) {
      rows_.reset();
      findings_.read_to_end = true;
      findings_.throw_if_bad_rows();
      return;
    }
    held_ += row->weight();
    if (last_ && row->time < last_->time) {
      throw Error{
          Diagnostic{.file = file_,
                     .line = row->line,
                     .problem = fmt::format("this row is earlier than line {}, and more than {} out of place",
                                            last_->line, count_of(reach_, "row")),
                     .hint = "sort the file by time"}};
    }
    if (in_place_.empty() || row->time >= in_place_.back().time) {
      in_place_.push_back(std::move(*row));
    } else {
      misplaced_.push(std::move(*row));
      findings_.in_order = false;
    }
  }

  std::unique_ptr<TraceRows> rows_;
  std::size_t reach_;
  std::string file_;
  Findings& findings_;
  std::size_t held_ = 0;
  std::deque<TraceRow> in_place_;
  std::priority_queue<TraceRow, std::vector<TraceRow>, Later> misplaced_;
  std::optional<TraceRow> last_;
};

}  // namespace

void Findings::add_bad_row(Diagnostic diagnostic) {
  if (rule_ == BadRows::skip) {
    if (skipped_++ == 0) bad_rows_.push_back(std::move(diagnostic));
    return;
  }
  constexpr std::size_t max_shown = 5;
  if (bad_rows_.empty()) {
    if (diagnostic.hint.empty()) diagnostic.hint = "correct the row";
    diagnostic.hint += "; or leave such rows out with --data.bad_rows skip";
  }
  if (bad_rows_.size() == max_shown) {
    diagnostic.problem = "this row is bad too, and the rest were not checked";
    diagnostic.hint.clear();
  }
  bad_rows_.push_back(std::move(diagnostic));
  if (bad_rows_.size() > max_shown) throw_if_bad_rows();
}

void Findings::throw_if_bad_rows() const {
  if (rule_ == BadRows::error && !bad_rows_.empty()) throw Error{bad_rows_};
}

std::optional<Diagnostic> Findings::describe_skipped() const {
  if (skipped_ == 0) return std::nullopt;
  const Diagnostic& first = bad_rows_.front();
  return Diagnostic{.file = first.file,
                    .problem = fmt::format("left out {}, the first on line {}: {}",
                                           count_of(skipped_, "bad row"), first.line, first.problem)};
}

std::string Findings::describe_left_out() const {
  std::vector<std::string> parts;
  if (failed_rows > 0) parts.push_back(count_of(failed_rows, "failed request"));
  if (cached_rows > 0)
    parts.push_back(fmt::format("{} that the gateway's cache answered", with_commas(cached_rows)));
  if (other_rows > 0)
    parts.push_back(fmt::format("{} to other routes, such as {}", with_commas(other_rows), other_route));
  if (skipped_ > 0) parts.push_back(count_of(skipped_, "bad row"));
  return fmt::to_string(fmt::join(parts, "; "));
}

std::unique_ptr<TraceRows> read_trace(std::unique_ptr<input::ByteSource> bytes, const TracePlan& plan,
                                      Findings& findings) {
  input::OpenText text = input::open_text(std::move(bytes), plan.file);
  if (trim(text.head).empty()) throw Error{Diagnostic{.file = plan.file, .problem = "the trace is empty"}};
  const auto read = input::looks_like_json(text.head, false) ? read_json_trace : read_csv_trace;
  return read(std::move(text), plan, findings);
}

std::unique_ptr<TraceRows> in_time_order(std::unique_ptr<TraceRows> rows, std::size_t reach, std::string file,
                                         Findings& findings) {
  return std::make_unique<OrderedRows>(std::move(rows), reach, std::move(file), findings);
}

}  // namespace inferometer::workload
