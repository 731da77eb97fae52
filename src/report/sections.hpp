#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/record.hpp"
#include "core/run_info.hpp"
#include "metrics/group.hpp"

namespace inferometer::report {

struct ClientUse {
  double cpu_seconds = 0, elapsed_seconds = 0;
  int threads = 0;

  // How many cores were busy on average.
  std::optional<double> cores() const;
};

// What one lifecycle file is about: a stage, or the whole run.
struct Section {
  std::optional<std::uint32_t> stage;
  Status status = Status::completed;
  metrics::Figures figures;
  std::optional<ClientUse> client;  // Absent if a kill lost it.
};

struct RunSections {
  Section summary;
  std::vector<Section> stages;  // Those with records.
};

// Sorts a run's records into sections. Their Stats hold the plan's percentiles, and p50, p95 and p99.
class Tally {
 public:
  // `info` must outlive this, and may gain results meanwhile.
  explicit Tally(const RunInfo& info);

  void add(const Record& record);

  // Absent if it has no records.
  std::optional<Section> stage(std::uint32_t number) const;
  RunSections sections() const;

  // By stage.
  const std::vector<std::uint64_t>& record_counts() const { return record_counts_; }

 private:
  const RunInfo& info_;
  std::vector<double> percentiles_;
  std::map<std::uint32_t, metrics::Group> stages_;
  std::vector<std::uint64_t> record_counts_;
};

// Requests a second. Absent for a closed loop; a trace asks for the rate of its due times.
std::optional<double> requested_rate(const LoadPlan& load, const Section& stage);

}  // namespace inferometer::report
