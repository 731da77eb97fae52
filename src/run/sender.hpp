#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "engine/control/engine.hpp"
#include "engine/live/live_transport.hpp"
#include "engine/virtual/virtual_transport.hpp"
#include "report/run_output.hpp"
#include "run/model_text.hpp"
#include "run/observer.hpp"

namespace inferometer::run {

// Sends a run's stages, some at a time, over connections that outlive them.
class Sender {
 public:
  // Makes the checks of the `first` stages and of the accuracy phases. `plan` and `text` must outlive this.
  Sender(const Plan& plan, Plan first, const ModelText& text);

  // One of the first two, and then the third, come before any sending.
  void connect(std::span<const net::Endpoint> endpoints, Instant anchor);
  void connect(const sim::Profile& profile);
  void report_to(engine::Observer& observer, report::RunOutput& output);

  void send_first();
  void send(Plan stages, std::uint32_t first_stage);
  bool pause();  // As between stages. False if the run is to stop.
  void send_accuracy_phases();

  const Plan& plan() const { return plan_; }
  report::RunOutput& output() const { return *output_; }
  std::optional<engine::StopCause> stop_cause() const { return stopped_; }
  // Of the stages that are running, or about to.
  const workload::Workload& workload() const { return current_->workload; }
  StageGoal goal(StageId stage) const;
  LoadPlan known_load() const;  // With the stages that are known before the start.

 private:
  // Stages that are known together, and so share a workload.
  struct Stages {
    Stages(Plan own, std::uint32_t first, const ModelText& text)
        : plan{std::move(own)}, first_stage{first}, workload{plan, text.tokenizer, text.chat_template} {}

    const Plan plan;
    const std::uint32_t first_stage;
    const workload::Workload workload;
    std::unique_ptr<engine::Transport> transport;
  };

  void take_up(std::unique_ptr<Stages> next);

  const Plan& plan_;
  const ModelText& text_;
  std::optional<engine::IoThreads> io_;
  std::optional<engine::VirtualServers> servers_;  // In their place, for a prediction.
  std::unique_ptr<Stages> current_;
  std::vector<std::unique_ptr<Stages>> accuracy_;  // Null for the one that is `current_`.
  engine::Observer* observer_ = nullptr;
  report::RunOutput* output_ = nullptr;
  std::optional<engine::StopCause> stopped_;
};

// The same plan, with prompts that the server has not seen under another seed.
Plan with_fresh_prompts(Plan plan, Seed seed);

// Only sends, for a plan that leaves nothing open. The observer gets the records and the stages' ends.
void send_only(const Plan& plan, const ModelText& text, Observer& observer, const std::stop_token& stop);

}  // namespace inferometer::run
