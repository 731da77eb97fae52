#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/record.hpp"
#include "model/run_info.hpp"
#include "remote/discovery.hpp"
#include "sim/model/fit/point.hpp"

namespace inferometer::study {

// A point to fit to, whatever measured it.
struct Measurement {
  sim::Point point;
  std::uint64_t number = 0;  // For --hold-out.
  std::string series;        // Tells its deployment from others.
  std::string model;
  remote::EngineLimits shown;  // As far as its source records them.
  bool reserves_output = false;
};

// Keeps what a fit needs of a run's records.
class RunMeasurements {
 public:
  void add(const Record& record);
  const std::vector<sim::Observation>& requests_of(std::uint32_t stage) { return stages_[stage].requests; }

  // The stages with at least `fewest` usable requests, by their numbers. Warns of what it leaves out.
  std::vector<Measurement> take(const RunInfo& info, std::size_t fewest = sim::fewest_requests_to_fit);

 private:
  struct Stage {
    std::vector<sim::Observation> requests;
    std::uint64_t unusable = 0;
  };

  std::map<std::uint32_t, Stage> stages_;
  bool reports_cached_tokens_ = false;
};

// Of a run, a study, a CSV of points or of requests, or another tool's results. Never empty. Throws Error.
std::vector<Measurement> read_measurements(const std::string& path);

}  // namespace inferometer::study
