#pragma once

#include <functional>
#include <thread>

#include "model/plan.hpp"
#include "run/model_text.hpp"
#include "sim/server/server.hpp"

namespace inferometer::run {

// Fills in the model's name and context length as the simulator will have them.
void assume_simulator(ServerPlan& server);

// The simulator of `server.type: sim`, on a thread and a loopback port of its own.
class OwnSimulator {
 public:
  OwnSimulator(const Plan& plan, const ModelText& text,
               std::function<void(const sim::LogEntry&)> on_log_entry = {});
  ~OwnSimulator() { server_.stop(); }

  std::string url() const { return server_.url(); }

 private:
  sim::Server server_;
  std::jthread thread_;
};

}  // namespace inferometer::run
