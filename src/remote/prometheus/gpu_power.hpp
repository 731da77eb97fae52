#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "remote/prometheus/page.hpp"

namespace inferometer::remote {

// Follows the GPUs on the pages of DCGM exporters. By default one refreshes its page only twice a minute, so
// a stage's first readings are those of idle GPUs, and must not count.
class GpuPower {
 public:
  // As `ServerMetricsPlan::dcgm_gpus`.
  explicit GpuPower(std::vector<std::string> chosen) : chosen_{std::move(chosen)} {}

  // Whether the page has the power of any GPU, chosen or not.
  bool read(const std::string& url, const SamplesByName& samples);
  // Takes what has been read so far as old.
  void start_stage();

  std::size_t count() const { return gpus_.size(); }
  // Of them all. Absent while a reading is old.
  std::optional<double> watts() const;
  // A choice that matches no GPU.
  std::optional<std::string> unmatched() const;

 private:
  struct Gpu {
    std::string url;
    double watts = 0;
  };
  // Its GPUs' energy counters rise at every refresh, even when the power is steady.
  struct Exporter {
    double energy = 0;
    bool is_fresh = false;
  };

  std::vector<std::string> chosen_, matched_;
  std::map<std::string, Gpu> gpus_;
  std::map<std::string, Exporter> exporters_;
};

}  // namespace inferometer::remote
