#include "report/studies/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>

#include "metrics/between_runs.hpp"
#include "report/layout.hpp"

namespace inferometer::report {
namespace {

using metrics::Estimate;

constexpr expr::Figure token_cost{.metric = Metric::cost_per_million_output_tokens};
constexpr double assumed_margin = 0.05;  // Of a figure whose run was too short for an interval.

std::string plain_key(std::string_view key) {
  std::string plain{key.substr(std::min(key.find_first_not_of('-'), key.size()))};
  std::ranges::replace(plain, '_', '-');
  return plain;
}

void average_figures(StudyRow& row) {
  row.figures = row.readings.front().figures;
  std::vector<double> values;
  for (const Reading& reading : row.readings) {
    if (reading.load) values.push_back(*reading.load);
  }
  if (!values.empty()) row.load = metrics::mean_of_runs(values);
  if (row.readings.size() == 1) return;
  for (auto& [figure, estimate] : row.figures) {
    values.clear();
    for (const Reading& reading : row.readings) {
      if (const auto own = find_estimate(reading.figures, figure)) values.push_back(own->value);
    }
    estimate = metrics::mean_of_runs(values);
    if (is_share(figure.metric) && estimate.high > 1) estimate.high = 1;
  }
}

// One bad repeat marks the row, since leaving it out would flatter the rest.
void judge_row(StudyRow& row) {
  std::set<std::string> invalid_by;
  std::set<std::string> warnings;
  for (const Reading& reading : row.readings) {
    invalid_by.insert(reading.invalid_by.begin(), reading.invalid_by.end());
    warnings.insert(reading.warnings.begin(), reading.warnings.end());
    if (reading.model != row.readings.front().model) invalid_by.emplace("model_changed");
    if (!reading.targets.empty())
      row.meets_targets = row.meets_targets.value_or(true) && metrics::all_passed(reading.targets);
  }
  if (!row.failures.empty()) {
    row.standing = Standing::failed;
    row.remark = row.failures.front();
  } else if (!row.readings.empty()) {
    row.standing = warnings.empty() ? Standing::valid : Standing::warning;
    if (!invalid_by.empty()) row.standing = Standing::invalid;
    row.remark = fmt::format("{}", fmt::join(invalid_by.empty() ? warnings : invalid_by, ", "));
  }
  row.competes = row.standing <= Standing::warning && !warnings.contains("overloaded");
  if (row.meets_targets && row.standing > Standing::warning) row.meets_targets = false;
}

void mark_front(StudyTable& table, const std::vector<std::size_t>& rivals) {
  struct Place {
    double speed, throughput;
    std::size_t row;
  };
  std::vector<Place> places;
  for (const std::size_t number : rivals) {
    const StudyRow& row = table.rows[number];
    const auto speed = row.figure(user_speed);
    const auto throughput = table.throughput(row);
    if (row.competes && speed && throughput) places.push_back({speed->value, throughput->value, number});
  }
  for (const Place& place : places) {
    table.rows[place.row].on_front = std::ranges::none_of(places, [&](const Place& other) {
      return other.speed >= place.speed && other.throughput >= place.throughput &&
             (other.speed > place.speed || other.throughput > place.throughput);
    });
  }
}

// Higher is better.
std::optional<Estimate> merit_of(const StudyTable& table, const StudyRow& row) {
  if (!row.competes || row.meets_targets != true) return std::nullopt;
  if (!table.ranks_by_cost) return table.throughput(row);
  const Estimate cost = *row.figure(token_cost);
  return Estimate{-cost.value, cost.high ? std::optional{-*cost.high} : std::nullopt,
                  cost.low ? std::optional{-*cost.low} : std::nullopt};
}

Winner winner_among(const StudyTable& table, std::vector<std::size_t> rivals) {
  const auto merit = [&](std::size_t row) { return merit_of(table, table.rows[row]); };
  Winner winner{.workload = table.rows[rivals.front()].workload};
  std::erase_if(rivals, [&](std::size_t row) { return !merit(row); });
  if (rivals.empty()) return winner;
  std::ranges::stable_sort(rivals, std::greater{}, [&](std::size_t row) { return merit(row)->value; });
  winner.row = rivals.front();
  const auto second = std::ranges::find_if(
      rivals, [&](std::size_t row) { return table.rows[row].curve != table.rows[*winner.row].curve; });
  if (second == rivals.end()) return winner;
  const Estimate first = *merit(*winner.row);
  const Estimate other = *merit(*second);
  const auto margin = [](double value, std::optional<double> bound) {
    return bound ? std::abs(*bound - value) : assumed_margin * std::abs(value);
  };
  const double lead = first.value - other.value;
  if (lead <= std::hypot(margin(first.value, first.low), margin(other.value, other.high))) {
    winner.rival = *second;
    winner.is_close = lead <= 2 * assumed_margin * std::abs(first.value);
  }
  return winner;
}

void choose_measures(StudyTable& table) {
  const auto all_measured = [&](const auto& has) {
    return std::ranges::all_of(table.rows,
                               [&](const StudyRow& row) { return row.readings.empty() || has(row); });
  };
  const auto has_tokens = [](const StudyRow& row) {
    return row.figure({.metric = Metric::output_tokens_per_sec}).value_or(Estimate{}).value > 0;
  };
  const bool has_readings =
      std::ranges::any_of(table.rows, [](const StudyRow& row) { return !row.readings.empty(); });
  table.rate.metric = !has_readings || std::ranges::any_of(table.rows, has_tokens)
                          ? Metric::output_tokens_per_sec
                          : Metric::requests_per_sec;
  table.is_per_gpu = has_readings && all_measured([](const StudyRow& row) { return row.gpus().has_value(); });
  table.ranks_by_cost = all_measured([](const StudyRow& row) {
    return !row.competes || (row.readings.front().hourly_price && row.figure(token_cost));
  });
}

}  // namespace

std::optional<Estimate> StudyRow::for_each_gpu(const expr::Figure& rate) const {
  const std::optional<Estimate> all = figure(rate);
  return all && gpus() ? std::optional{all->moved_to(all->value / static_cast<double>(*gpus()))}
                       : std::nullopt;
}

std::string StudyRow::load_text() const {
  return load ? fmt::format("{} {}", rounded_count(load->value), readings.front().load_unit) : "";
}

std::string StudyRow::name() const {
  std::string own = describe_values(values);
  if (!load ||
      (!stage() && std::ranges::any_of(values, sets_load, &RunLabel::key) && !readings.front().is_search))
    return own;
  return own.empty() ? load_text() : fmt::format("{} at {}", own, load_text());
}

bool sets_load(std::string_view key) {
  const std::string plain = plain_key(key);
  return plain == "concurrency" || plain == "rate" || plain == "load.trace.speed" ||
         plain.starts_with("load.stages");
}

bool sets_workload(const RunLabel& label) {
  const std::string key = plain_key(label.key);
  return key == "input-len" || key == "output-len" || key == "dataset" || key == "trace" || key == "replay" ||
         key == "load.trace.file" || key == "data" || key.starts_with("data.");
}

void add_rows(std::vector<StudyRow>& rows, StudyRow point, const std::vector<Reading>& readings) {
  std::map<std::optional<std::uint32_t>, std::vector<Reading>> by_stage;
  for (const Reading& reading : readings) {
    if (reading.problem.empty()) {
      by_stage[reading.stage].push_back(reading);
    } else {
      point.failures.push_back(reading.problem);
    }
  }
  if (by_stage.empty()) rows.push_back(point);
  for (auto& [stage, own] : by_stage) rows.emplace_back(point).readings = std::move(own);
}

void add_rows(std::vector<StudyRow>& rows, const StudyPoint& point, const std::vector<Reading>& readings) {
  std::vector<RunLabel> curve = point.values;
  std::erase_if(curve, [](const RunLabel& label) { return sets_load(label.key); });
  std::vector<RunLabel> workload;
  for (const auto* labels : {&point.settings, &point.values})
    std::ranges::copy_if(*labels, std::back_inserter(workload), sets_workload);
  StudyRow row{point.values, point.settings, point.folder, describe_values(curve), describe_values(workload)};
  for (const StudyRun& run : point.runs) {
    if (run.state == RunState::failed) row.failures.push_back(run.problem);
  }
  add_rows(rows, std::move(row), readings);
}

std::optional<Estimate> StudyTable::throughput(const StudyRow& row) const {
  return is_per_gpu ? row.for_each_gpu(rate) : row.figure(rate);
}

std::string StudyTable::throughput_unit() const {
  return fmt::format("{}{}", rate.metric == Metric::requests_per_sec ? "requests/s" : "output tokens/s",
                     is_per_gpu ? " for each GPU" : "");
}

std::size_t StudyTable::count(Standing standing) const {
  return static_cast<std::size_t>(std::ranges::count(rows, standing, &StudyRow::standing));
}

bool StudyTable::meets_targets() const {
  return std::ranges::any_of(winners, [](const Winner& winner) { return winner.row.has_value(); });
}

StudyTable conclude(std::vector<StudyRow> rows) {
  StudyTable table{std::move(rows)};
  std::vector<std::vector<std::size_t>> by_workload;
  std::map<std::string, std::size_t> places;
  for (std::size_t number = 0; number < table.rows.size(); ++number) {
    StudyRow& row = table.rows[number];
    const std::size_t place = places.try_emplace(row.workload, places.size()).first->second;
    by_workload.resize(places.size());
    by_workload[place].push_back(number);
    judge_row(row);
    if (row.readings.empty()) continue;
    average_figures(row);
    for (const metrics::TargetResult& result : row.readings.front().targets) {
      if (std::ranges::count(table.targets, result.target.text, &expr::Target::text) == 0)
        table.targets.push_back(result.target);
    }
  }
  choose_measures(table);
  for (const std::vector<std::size_t>& rivals : by_workload) {
    mark_front(table, rivals);
    table.winners.push_back(winner_among(table, rivals));
  }
  return table;
}

}  // namespace inferometer::report
