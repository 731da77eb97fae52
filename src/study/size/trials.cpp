#include "study/size/trials.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/control/engine.hpp"
#include "report/size_report.hpp"
#include "report/tally.hpp"
#include "sim/model/uncertainty.hpp"

namespace inferometer::study {
namespace {

class Tallying final : public engine::Observer {
 public:
  Tallying(const Plan& plan, std::stop_token stop) : info_{info_of(plan)}, stop_{std::move(stop)} {}

  void on_record(const Record& record) override { tally_.add(record); }
  void on_session(const SessionRecord& session) override { tally_.add(session); }
  void on_stage_end(const StageResult& result) override {
    info_.results.push_back(result);
    tally_.close_through(result.stage);
  }
  bool wants_stop() override { return stop_.stop_requested(); }

  bool has_passed(bool must_keep_up) {
    const report::RunSections sections = tally_.sections();
    return !report::shortfall_of(info_, sections) && !(must_keep_up && report::has_growing_queue(sections));
  }

 private:
  static RunInfo info_of(const Plan& plan) {
    RunInfo info;
    info.server_type = plan.server.type;
    info.api = plan.api.type;
    info.streaming = plan.api.streaming;
    info.has_sessions = plan.data.sessions.has_value();
    info.load = plan.load;
    info.report = plan.report;
    return info;
  }

  RunInfo info_;
  report::Tally tally_{info_};
  std::stop_token stop_;
};

bool needs_gaps(const ReportPlan& report) {
  return std::ranges::any_of(metrics::targets_of(report), [](const expr::Target& target) {
    const Metric metric = target.figure.metric;
    return metric == Metric::itl || metric == Metric::inter_chunk_latency || metric == Metric::ttst;
  });
}

engine::VirtualTransport::Retimer retimer_for(const Trials::Setup& setup) {
  if (setup.tickets)
    return [all = *setup.tickets](const auto& /*own*/) { return workload::stream_over(all); };
  if (setup.speed == 1) return {};
  return [speed = setup.speed](std::unique_ptr<workload::Sequencer> own) {
    return workload::stream_of([speed, own = std::move(own)] {
      std::optional<workload::Ticket> ticket = own->next();
      if (ticket && ticket->due) ticket->due = std::chrono::round<Duration>(*ticket->due / speed);
      return ticket;
    });
  };
}

}  // namespace

Trials::Trials(Plan plan, sim::Profile profile, const run::ModelText& text, std::stop_token stop)
    : plan_{std::move(plan)},
      profile_{std::move(profile)},
      workload_{plan_, text.tokenizer, text.chat_template},
      stop_{std::move(stop)} {}

bool Trials::passes(const Setup& setup) const {
  FleetPlan fleet = *plan_.fleet;
  fleet.replicas = setup.replicas;
  fleet.prefill_replicas = setup.prefill_replicas.value_or(fleet.prefill_replicas);
  engine::VirtualServers servers{sim::scaled(profile_, setup.slowness), fleet,
                                 needs_gaps(plan_.report) ? sim::Detail::gaps : sim::Detail::ends};
  Plan watched = plan_;
  watched.load.search.emplace();  // So that control ends a hopeless stage.
  engine::VirtualTransport transport{watched, servers, workload_, retimer_for(setup)};
  Tallying tallying{plan_, stop_};
  engine::Engine{watched, workload_, transport, tallying}.run();
  if (stop_.stop_requested()) throw Stopped{};
  return tallying.has_passed(setup.must_keep_up);
}

std::optional<std::int64_t> fewest_passing(std::int64_t guess, std::int64_t most,
                                           const std::function<bool(std::int64_t)>& passes) {
  std::int64_t failing = 0;
  std::optional<std::int64_t> passing;
  std::int64_t next = std::clamp<std::int64_t>(guess, 1, most);
  for (std::int64_t stride = 1; failing < most && passing != failing + 1; stride *= 2) {
    if (passes(next)) {
      passing = next;
    } else {
      failing = next;
    }
    next = passing ? std::max(*passing - stride, (failing + *passing) / 2) : std::min(failing + stride, most);
    stride = std::min(stride, most);
  }
  return passing;
}

}  // namespace inferometer::study
