#pragma once

#include <optional>

#include "model/plan.hpp"
#include "model/record.hpp"
#include "model/run_info.hpp"
#include "model/session_record.hpp"
#include "remote/otlp/exporter.hpp"

namespace inferometer::engine {

// Sets `plan.tracing` from the OTEL_ variables, and adds their secrets. Throws Error.
void trace_as_environment_asks(Plan& plan);

// Exports a span for each record, if the plan asks for tracing. It is for the recorder's thread, which it
// never holds up before `finish`.
class Tracer {
 public:
  // `plan` must outlive this.
  Tracer(const Plan& plan, WallTime anchor);

  void add(const Record& record);
  void add(const SessionRecord& session);
  void add(const StagePlan& stage, const StageResult& result);

  // Sends what is left, and says how many spans arrived.
  void finish();

 private:
  const Plan& plan_;
  WallTime anchor_;
  std::optional<remote::otlp::Exporter> exporter_;
};

}  // namespace inferometer::engine
