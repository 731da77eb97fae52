#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "metrics/sessions.hpp"
#include "model/run_info.hpp"
#include "model/session_record.hpp"

namespace inferometer::report {

// What one session file is about: a stage or the whole run.
struct SessionSection {
  std::optional<std::uint32_t> stage;
  metrics::SessionFigures figures;
  std::uint64_t unrecorded = 0;  // Sessions with requests but no record of their end, as after a kill.
};

struct SessionSections {
  SessionSection summary;
  std::vector<SessionSection> stages;
};

// Whether reports count it: it is measured, and it ended in the plan's window.
bool is_reported(const RunInfo& info, const SessionRecord& session);

// Sorts a run's sessions, and the requests of those, into sections.
class SessionTally {
 public:
  // `info` must outlive this.
  explicit SessionTally(const RunInfo& info) : info_{info} {}

  void add(const Record& record);
  void add(const SessionRecord& session);

  // In the order of the stages. What comes of it later counts only for the run.
  void close(std::uint32_t stage, std::span<const double> percentiles);

  // Of the closed stages. Null or absent if there was no session.
  const SessionSection* stage(std::uint32_t number) const;
  std::optional<SessionSections> sections(std::span<const double> percentiles);  // Hands them over.

 private:
  metrics::SessionGroup& group_of(std::uint32_t stage);

  const RunInfo& info_;
  metrics::OpenSessions open_;
  std::map<std::uint32_t, metrics::SessionGroup> stages_;
  std::uint32_t stages_closed_ = 0;
  std::vector<SessionSection> closed_;
  metrics::SessionGroup whole_{info_.report.max_error_messages};
};

}  // namespace inferometer::report
