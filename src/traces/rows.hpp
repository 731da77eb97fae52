#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/time.hpp"
#include "input/bytes.hpp"
#include "model/apis.hpp"
#include "model/plan/dataset.hpp"
#include "model/plan/trace.hpp"
#include "prompts/ticket.hpp"

namespace inferometer::workload {

// What a request log's row asks, besides its lengths.
struct LoggedRequest {
  std::optional<ApiType> api;  // Absent if neither a route nor a body shows it.
  std::string model, tenant;
  std::string tenant_header;  // The one that the tenant's column is named for; or empty.
  std::string body;           // JSON. Empty if the log has only lengths.
  bool has_output = false;    // False: the row's output length is only the body's limit, or 0.
};

// What a row says of its prompt besides the length.
struct TraceContent final : Payload {
  std::vector<std::uint64_t> hash_ids;
  std::string text;  // The prompt itself. The row's input length is then 0 until a tokenizer counts it.
  std::int64_t images = 0;
  std::optional<LoggedRequest> logged;
};

struct TraceRow {
  Duration time{};  // From any fixed moment.
  Lengths lengths;
  std::uint64_t line = 0;
  std::shared_ptr<const TraceContent> content;  // Null for most rows.
  std::uint32_t place = 0;                      // Among the rows that start on its line.

  // How many plain rows it counts as in a limit on memory.
  std::size_t weight() const {
    if (!content) return 1;
    const std::size_t body = content->logged ? content->logged->body.size() : 0;
    return 1 + (content->hash_ids.size() * sizeof(std::uint64_t) + content->text.size() + body) / 512;
  }

  bool operator==(const TraceRow&) const = default;
};

using TraceRows = Stream<TraceRow>;

// What reading a file turned up. Reading goes on past a bad row, so that one message can list several.
class Findings {
 public:
  explicit Findings(BadRows rule = BadRows::error) : rule_{rule} {}

  void add_bad_row(Diagnostic diagnostic);  // Unless they are skipped, throws once there are enough to show.
  void throw_if_bad_rows() const;
  // How many bad rows were left out, and what is wrong with the first.
  std::optional<Diagnostic> describe_skipped() const;
  // Such as "2 failed requests; 1 bad row". Empty if every row is sent.
  std::string describe_left_out() const;

  void add_warning(Diagnostic diagnostic) { warnings_.push_back(std::move(diagnostic)); }
  const std::vector<Diagnostic>& warnings() const { return warnings_; }

  std::string detected;           // Such as "Mooncake JSON, times in ms".
  std::uint64_t failed_rows = 0;  // Left out, as the trace marks them as failed.
  std::uint64_t cached_rows = 0;  // Left out, as a gateway answered them itself.
  std::uint64_t other_rows = 0;   // Left out, as they went to other routes, such as this one.
  std::string other_route;
  bool has_times = false;  // As a column.
  bool is_generic = true;  // Not in a public format.
  bool in_whole_seconds = true;
  bool in_order = true;
  bool read_to_end = false;

 private:
  BadRows rule_;
  std::uint64_t skipped_ = 0;
  std::vector<Diagnostic> bad_rows_, warnings_;
};

// `rows` by time, and by line among equal times. Throws an Error that names `file` at a row that belongs
// more than `reach` rows earlier.
std::unique_ptr<TraceRows> in_time_order(std::unique_ptr<TraceRows> rows, std::size_t reach, std::string file,
                                         Findings& findings);

// Any format may come in either container.
std::unique_ptr<TraceRows> read_csv_trace(input::OpenText text, const TracePlan& plan, Findings& findings);
std::unique_ptr<TraceRows> read_json_trace(input::OpenText text, const TracePlan& plan, Findings& findings);

// The rows of a trace in the file's order. `plan` and `findings` must outlive the result.
std::unique_ptr<TraceRows> read_trace(std::unique_ptr<input::ByteSource> bytes, const TracePlan& plan,
                                      Findings& findings);

}  // namespace inferometer::workload
