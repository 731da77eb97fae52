#pragma once

#include "run/observer.hpp"

namespace inferometer::run {

// Passes on each call that a subclass does not take for itself.
class PassingObserver : public Observer {
 public:
  explicit PassingObserver(Observer& next) : next_{next} {}

  void on_start() override { next_.on_start(); }
  void on_record(const Record& record) override { next_.on_record(record); }
  void on_progress(const engine::Progress& progress, const StageGoal& goal) override {
    next_.on_progress(progress, goal);
  }
  void on_stage_end(const StageResult& result) override { next_.on_stage_end(result); }
  void on_load_end() override { next_.on_load_end(); }
  void on_results(const report::SavedRun& results) override { next_.on_results(results); }
  bool is_short_of_memory() override { return next_.is_short_of_memory(); }

 private:
  Observer& next_;
};

}  // namespace inferometer::run
