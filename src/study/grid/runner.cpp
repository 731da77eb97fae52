#include "study/grid/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "base/log.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "report/figures_json.hpp"
#include "report/studies/files.hpp"
#include "run/await_servers.hpp"
#include "run/passing_observer.hpp"
#include "study/grid/server_keeper.hpp"

namespace inferometer::study {
namespace {

using report::RunState;

constexpr Duration usual_start = 30min;

struct Turn {
  std::size_t point = 0, repeat = 0;
};

std::vector<Turn> turns_left(const Design& design) {
  std::vector<Turn> turns;
  for (std::size_t repeat = 0; repeat < design.repeats(); ++repeat) {
    for (const std::size_t point : order_of_round(design.recipes, repeat)) {
      if (design.index.points[point].runs[repeat].state != RunState::finished)
        turns.push_back({point, repeat});
    }
  }
  return turns;
}

// A server lasts one round at most, so that the spread between repeats includes that between its starts.
bool shares_server(const Design& design, const Turn& one, const Turn& other) {
  return one.repeat == other.repeat &&
         design.recipes[one.point].command == design.recipes[other.point].command;
}

std::string about(Duration time) {
  return describe_duration(time < 10min ? Duration{std::chrono::ceil<std::chrono::seconds>(time)}
                                        : Duration{std::chrono::round<std::chrono::minutes>(time)});
}

class Forecast {
 public:
  explicit Forecast(const Design& design) : design_{design} {}

  void add(std::size_t point, Duration taken) {
    last_[point] = taken;
    all_.add(taken);
    if (const auto& planned = design_.recipes[point].length)
      overhead_.add(std::max(taken - *planned, Duration{}));
  }
  void add_start(Duration taken) { starts_.add(taken); }

  std::optional<Duration> time_for(std::span<const Turn> turns) const {
    Duration time{};
    for (std::size_t i = 0; i < turns.size(); ++i) {
      const Recipe& recipe = design_.recipes[turns[i].point];
      const auto last = last_.find(turns[i].point);
      if (!recipe.length && all_.count == 0) return std::nullopt;
      const Duration guess = recipe.length ? *recipe.length + overhead_.mean() : all_.mean();
      time += last != last_.end() ? last->second : guess;
      if (i > 0 && !recipe.command.empty() && !shares_server(design_, turns[i - 1], turns[i]))
        time += starts_.mean();
    }
    return time;
  }

 private:
  struct Mean {
    Duration sum{};
    std::int64_t count = 0;

    void add(Duration time) {
      sum += time;
      ++count;
    }
    Duration mean() const { return sum / std::max<std::int64_t>(count, 1); }
  };

  const Design& design_;
  std::map<std::size_t, Duration> last_;
  Mean all_, overhead_, starts_;
};

class PointObserver final : public run::PassingObserver {
 public:
  using PassingObserver::PassingObserver;

  void on_record(const Record& record) override {
    if (record.error && first_error.empty()) first_error = excerpt(record.error->message, 200);
    PassingObserver::on_record(record);
  }
  void on_results(const report::SavedRun& results) override {
    readings = report::readings_of(results.info, results.sections);
  }

  std::vector<report::Reading> readings;
  std::string first_error;
};

class Runner {
 public:
  Runner(Design& design, run::Observer& observer, std::stop_token stop)
      : design_{design},
        observer_{observer},
        stop_{std::move(stop)},
        forecast_{design},
        readings_{std::move(design.earlier)} {}

  report::StudyTable run() {
    const std::vector<Turn> turns = turns_left(design_);
    const std::size_t all = design_.index.points.size() * design_.repeats();
    for (std::size_t i = 0; i < turns.size() && !stop_.stop_requested(); ++i) {
      save_progress();
      if (i > 0 && !shares_server(design_, turns[i - 1], turns[i])) {
        server_.reset();
        start_failure_.reset();
      }
      const std::optional<Duration> left = forecast_.time_for(std::span{turns}.subspan(i));
      const report::StudyPoint& point = design_.index.points[turns[i].point];
      log::info(fmt::format("Run {} of {}{}: {}{}repeat {}", all - turns.size() + i + 1, all,
                            left ? fmt::format(", about {} left", about(*left)) : "",
                            excerpt(report::describe_values(point.values), 200),
                            point.values.empty() ? "" : ", ", turns[i].repeat + 1));
      take(turns[i]);
    }
    report::StudyTable result = table();
    report::save_study(design_.folder, result, design_.index);
    server_.reset();
    return result;
  }

 private:
  report::StudyTable table() const {
    std::vector<report::StudyRow> rows;
    for (std::size_t point = 0; point < readings_.size(); ++point)
      report::add_rows(rows, design_.index.points[point], readings_[point]);
    return report::conclude(std::move(rows));
  }

  // The index is saved before every run, and the results as often as they take a small part of the time.
  void save_progress() {
    const Instant start = now();
    if (start < next_report_) {
      replace_file(design_.folder / report::study_file, report::json_object([&](json::Writer& json) {
                     report::write_study_index(json, design_.index);
                   }));
      return;
    }
    report::save_study(design_.folder, table(), design_.index);
    next_report_ = now() + 20 * (now() - start);
  }

  void take(const Turn& turn) {
    report::StudyRun& run = design_.index.points[turn.point].runs[turn.repeat];
    try {
      const Plan plan = design_.plan_of(turn.point, turn.repeat);
      if (!design_.recipes[turn.point].command.empty()) ensure_server(turn, plan);
      const Instant start = now();
      std::vector<report::Reading> readings = measure(plan);
      if (readings.empty()) return;
      forecast_.add(turn.point, now() - start);
      std::ranges::move(readings, std::back_inserter(readings_[turn.point]));
      run = {RunState::finished};
    } catch (const Error& error) {
      if (stop_.stop_requested()) return;
      std::ranges::for_each(error.diagnostics(), log::error);
      run = {RunState::failed, error.diagnostics().front().problem};
      redact(run.problem, design_.secrets);
    }
  }

  // Empty if it was stopped.
  std::vector<report::Reading> measure(const Plan& plan) {
    PointObserver observer{observer_};
    const run::Outcome outcome =
        design_.search ? search(plan, *design_.search, observer, stop_) : run::execute(plan, observer, stop_);
    if (stop_.stop_requested()) return {};
    if (server_) server_->require_running();
    if (outcome == run::Outcome::nothing_succeeded)
      throw Error{"no request succeeded: " + observer.first_error};
    if (outcome == run::Outcome::error) throw Error{"the run ended with an error, which the log shows"};
    return std::move(observer.readings);
  }

  void ensure_server(const Turn& turn, Plan plan) try {
    // Each of its points would wait as long in vain.
    if (start_failure_) throw Error{start_failure_->diagnostics()};
    if (server_ && !server_->has_exited()) return;
    const Instant start = now();
    server_.reset();
    server_.emplace(
        design_.folder / "servers" /
        fmt::format("{}_repeat-{}.log", design_.index.points[turn.point].folder, turn.repeat + 1));
    if (run::servers_are_ready(plan)) {
      throw Error{fmt::format("another server already answers at {}", plan.server.base_url),
                  "stop it, or it would be measured in place of the one that the command starts"};
    }
    server_->start(design_.recipes[turn.point].command, design_.secrets);
    plan.server.wait = plan.server.wait.value_or(usual_start);
    run::await_servers(plan, stop_, [&] { server_->require_running(); });
    forecast_.add_start(now() - start);
  } catch (const Error& error) {
    server_.reset();
    start_failure_ = error;
    throw;
  }

  Design& design_;
  run::Observer& observer_;
  std::stop_token stop_;
  Forecast forecast_;
  std::vector<std::vector<report::Reading>> readings_;  // By point.
  std::optional<KeptServer> server_;
  std::optional<Error> start_failure_;
  Instant next_report_;
};

}  // namespace

std::string describe_plan(const Design& design) {
  const std::vector<report::StudyPoint>& points = design.index.points;
  const std::vector<Turn> turns = turns_left(design);
  const std::size_t all = points.size() * design.repeats();
  std::string text = fmt::format(
      "{} x {} = {}, in {}\n", count_of(points.size(), "point"), count_of(design.repeats(), "repeat"),
      design.search ? fmt::format("{} searches", all) : count_of(all, "run"), design.folder.string());
  for (std::size_t key = 0; key < points.front().values.size(); ++key) {
    std::vector<std::string> values;
    for (const report::StudyPoint& point : points) {
      if (std::ranges::count(values, point.values[key].value) == 0) values.push_back(point.values[key].value);
    }
    text += printable(excerpt(
                fmt::format("  {}: {}", points.front().values[key].key, fmt::join(values, ", ")), 300)) +
            '\n';
  }
  if (turns.empty())
    return text + "All of them finished earlier, so nothing is run. To measure anew, give another --out.\n";
  if (turns.size() < all)
    text += fmt::format("Resuming: {} finished earlier.\n", count_of(all - turns.size(), "run"));
  std::size_t starts = 0;
  for (std::size_t i = 0; i < turns.size(); ++i) {
    if (!design.recipes[turns[i].point].command.empty() &&
        (i == 0 || !shares_server(design, turns[i - 1], turns[i])))
      ++starts;
  }
  const std::optional<Duration> length = Forecast{design}.time_for(turns);
  return text + fmt::format("Expected length: {}{}\n",
                            length ? about(*length) + " of load"
                                   : "known after the first run, as the replies decide it",
                            starts > 0 ? fmt::format(", and {} of a server", count_of(starts, "start")) : "");
}

report::StudyTable run_study(Design& design, run::Observer& observer, const std::stop_token& stop) {
  if (!report::is_study_with_runs(design.folder)) report::clear_study_files(design.folder);
  return Runner{design, observer, stop}.run();
}

}  // namespace inferometer::study
