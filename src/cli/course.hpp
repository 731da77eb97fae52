#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "cli/model_text.hpp"
#include "cli/progress_line.hpp"
#include "engine/engine.hpp"
#include "model/plan.hpp"
#include "report/run_output.hpp"

namespace inferometer::cli {

// Takes a run through its stages: those of the plan, or those that a sweep or a search chooses on the way.
// Its accuracy phases follow.
class Course {
 public:
  // Makes the workload's checks. The arguments must outlive this.
  Course(const Plan& plan, std::span<const net::Endpoint> endpoints, const ModelText& text);
  ~Course();

  // Of the stages that are running, or about to.
  const workload::Workload& workload() const;
  StageGoal goal(StageId stage) const;

  // With the stages that are known before the start.
  LoadPlan known_load() const;

  // Does the rest of the set-up that can fail, and sends nothing.
  void prepare(Instant anchor);

  void run(engine::Observer& observer, report::RunOutput& output);

  std::optional<engine::StopCause> stop_cause() const { return stopped_; }

 private:
  struct Leg;

  void prepare_leg();
  void run_leg(Plan plan, std::uint32_t first_stage, engine::Observer& observer);
  void measure(engine::Observer& observer, report::RunOutput& output);
  void sweep(engine::Observer& observer, report::RunOutput& output);
  void search(engine::Observer& observer, report::RunOutput& output);

  const Plan& plan_;
  std::span<const net::Endpoint> endpoints_;
  const ModelText& text_;
  std::unique_ptr<engine::IoThreads> io_;
  std::unique_ptr<Leg> leg_;
  std::vector<std::unique_ptr<Leg>> accuracy_legs_;  // Those that are not yet `leg_`, in their places.
  std::optional<engine::StopCause> stopped_;
};

}  // namespace inferometer::cli
