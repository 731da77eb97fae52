#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "metrics/peers.hpp"
#include "records/log.hpp"
#include "report/publisher.hpp"
#include "report/tally.hpp"

namespace inferometer::report {

struct StoredRun {
  RunInfo info;
  RunSections sections;
  std::vector<std::uint64_t> record_counts;  // In the log, by stage.
  bool lost_records = false;                 // The log has fewer than the run wrote.
};

void warn_of_gaps(const records::LogSummary& summary, const std::string& file);

// Alters what the run asked to have reported.
using ReportChanges = std::function<void(RunInfo&)>;

// From its run.json and record log. Throws if they cannot be read.
StoredRun read_run(const RunFolder& source, const ReportChanges& changes = {},
                   const Tally::Listener& listener = {});

struct RebuildOptions {
  std::string out;  // Empty: beside the records.
  bool terminal = false;
  Form form = Form::screen;
  std::optional<metrics::Peer> peer;  // Its tables are printed in place of ours.
  ToolFiles tool_files = nullptr;
};

// Makes a run's reports again and prints the console. False if a write failed.
[[nodiscard]] bool rebuild(const RunFolder& source, const StoredRun& run, const RebuildOptions& options);

}  // namespace inferometer::report
