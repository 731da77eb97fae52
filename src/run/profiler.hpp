#pragma once

#include <string>
#include <vector>

#include "model/plan/server.hpp"

namespace inferometer::run {

// Starts and stops vLLM's profiler on the servers that the plan names. A failure is only a warning.
class Profiler {
 public:
  explicit Profiler(const ServerPlan& server) : server_{server} {}
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler() { stop(); }

  void start();
  void stop();  // Only those that started.

 private:
  bool post(const std::string& url) const;

  const ServerPlan& server_;
  std::vector<std::string> started_;
};

}  // namespace inferometer::run
