#pragma once

#include <string>
#include <vector>

#include "model/plan.hpp"

// What servers are told around a measured stage.
namespace inferometer::run {

// If the plan asks for it. Throws Error, since the stage would not measure what was meant.
void flush_caches(const Plan& plan);

// Starts and stops the profilers of the servers that the plan names. A failure is only a warning.
class Profiler {
 public:
  explicit Profiler(const Plan& plan) : plan_{plan} {}
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler() { stop(); }

  void start();
  void stop();  // Only those that started.

 private:
  const Plan& plan_;
  std::vector<std::string> started_;
};

}  // namespace inferometer::run
