#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>

#include "traces/log_row.hpp"
#include "traces/rows.hpp"
#include "traces/time_reader.hpp"

namespace inferometer::workload {

// A row's values as text, which keeps a number's every digit. Empty where it has none.
using Cells = ByRole<std::string_view>;

// How a file spells its values.
struct Notation {
  std::string_view container;  // "CSV" or "JSON".
  char separator = ',';
  char decimal_mark = '.';  // As for `parse_decimal`.
};

// Makes requests of the rows of any format. `plan` and `findings` must outlive it.
class RowReader {
 public:
  RowReader(const TracePlan& plan, Header header, Notation notation, Findings& findings);

  // The request, or what is wrong with the row. One that `lacks_output` gets a default length.
  std::variant<TraceRow, Diagnostic> read(const Cells& written, std::uint64_t line, bool lacks_output);

  // Whether rows are a gateway's, and go through the next two in place of `read`.
  bool reads_requests() const { return plan_.is_request_log && header_.format == TraceFormat::generic; }
  // Counts a row that never reached a model.
  bool leaves_out(const LogRow& row);
  std::variant<TraceRow, Diagnostic> read_request(Cells cells, const LogRow& logged, std::uint64_t line);

  // For rows of JSON, which need not have the first one's members.
  void rename(Role role, std::string_view name);
  // For a row that `read` gave and that is indeed a request. False if it is not to be replayed.
  bool admit(const TraceRow& row, const Cells& cells);

  TimeReader& times() { return times_; }

 private:
  struct Uses {
    bool inputs, outputs;
  };

  std::variant<TraceRow, Diagnostic> read(const Cells& written, std::uint64_t line, bool lacks_output,
                                          Uses uses);
  std::string describe_cell(Role role, std::string_view cell, std::string_view problem) const;
  std::string_view time_in(const Cells& cells, std::uint64_t line);
  input::Parsed<Duration> after_last_turn(const Cells& cells) const;
  void note_turn(const TraceRow& row, std::string_view session);
  void note_layout(const TraceRow& row);

  const TracePlan& plan_;
  Header header_;
  Notation notation_;
  Findings& findings_;
  TimeReader times_;
  bool leaves_out_cached_ =
      false;  // Anthropic's `input_tokens` does, where a gateway's `prompt_tokens` does not.
  Duration last_time_{};
  std::unordered_map<std::string, Duration> last_turns_;  // By session.
  std::string joined_time_;  // Empty until a date and a time of day have come in two cells.
  bool warned_of_turns_ = false, warned_of_default_ = false;
};

}  // namespace inferometer::workload
