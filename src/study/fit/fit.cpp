#include "study/fit/fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>
#include <span>
#include <utility>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "report/layout.hpp"
#include "report/run_folder.hpp"
#include "sim/model/profile.hpp"

namespace inferometer::study {
namespace {

constexpr std::size_t most_points_fitted = 64;
constexpr std::size_t most_rows_shown = 36;
constexpr double useless_error = 0.3;

std::string default_place(const std::filesystem::path& source) {
  if (std::filesystem::is_directory(source)) return source / profile_file;
  if (source.filename().string().ends_with(report::run_file))
    return report::find_runs(source).front().path(profile_file);
  if (!std::filesystem::is_regular_file(source))
    throw UsageError{"the profile has no file to go beside", "give --out"};
  return std::filesystem::path{source}.replace_extension(".profile.yaml");
}

void keep_one_series(std::vector<Measurement>& measured, const std::optional<std::string>& chosen) {
  std::set<std::string> names;
  for (const Measurement& one : measured) names.insert(one.series);
  if (!chosen) names.erase("");
  if (chosen ? !names.contains(*chosen) : names.size() > 1) {
    throw Error{chosen ? fmt::format("there is no series \"{}\"", excerpt(*chosen, 100))
                       : fmt::format("these are measurements of {} deployments, and a profile is of one",
                                     names.size()),
                "choose one with --series: " + excerpt(fmt::format("'{}'", fmt::join(names, "', '")), 1500)};
  }
  if (chosen) std::erase_if(measured, [&](const Measurement& one) { return one.series != *chosen; });
}

// Moves them to the end, and returns how many come before them.
std::size_t hold_out(std::vector<Measurement>& measured, const std::vector<std::string>& numbers) {
  const auto number_of = [](const Measurement& one) { return std::to_string(one.number); };
  for (const std::string& number : numbers) {
    if (std::ranges::count(measured, number, number_of) == 0)
      throw UsageError{fmt::format("--hold-out: there is no usable stage or point \"{}\"", number),
                       "they count from 0"};
  }
  const auto held = std::ranges::stable_partition(
      measured, [&](const Measurement& one) { return std::ranges::count(numbers, number_of(one)) == 0; });
  if (held.size() == measured.size()) throw UsageError{"--hold-out leaves no stage to fit on"};
  return measured.size() - held.size();
}

// More would add only time. Returns how many are left.
std::size_t thin_out(std::vector<Measurement>& measured, std::size_t fitted) {
  if (fitted <= most_points_fitted) return fitted;
  std::vector<sim::Load> loads;
  for (const Measurement& one : std::span{measured}.first(fitted)) loads.push_back(one.point.load());
  std::vector<Measurement> kept;
  for (const std::size_t index : sim::spread_over(loads, most_points_fitted))
    kept.push_back(std::move(measured[index]));
  for (Measurement& one : std::span{measured}.subspan(fitted)) kept.push_back(std::move(one));
  log::info(fmt::format("Of {}, using the {} that lie farthest apart", count_of(fitted, "point"),
                        most_points_fitted));
  measured = std::move(kept);
  return most_points_fitted;
}

class MeanError {
 public:
  void add(std::optional<double> measured, std::optional<double> predicted, report::Row& row) {
    row.push_back(measured ? report::rounded(*measured * 1e3) : "-");
    row.push_back(predicted ? report::rounded(*predicted * 1e3) : "-");
    if (!measured || !predicted) {
      row.emplace_back("-");
      return;
    }
    const double error = *predicted / *measured - 1;
    row.push_back(fmt::format("{:+.1f}%", error * 100));
    sum_ += std::abs(error);
    ++count_;
  }
  double value() const { return count_ > 0 ? sum_ / count_ : 0; }
  std::string text() const { return count_ > 0 ? fmt::format("{:.1f}%", value() * 100) : "unknown"; }

 private:
  double sum_ = 0, count_ = 0;
};

struct Errors {
  MeanError ttft, tpot;

  std::string text() const {
    return fmt::format("mean error {} for TTFT and {} for TPOT", ttft.text(), tpot.text());
  }
};

report::Row row_of(const Measurement& one, const sim::Latencies& predicted, Errors& errors) {
  const sim::Point& point = one.point;
  report::Row row{
      std::to_string(one.number),
      point.is_open_loop() ? report::rounded(point.level) + "/s" : fmt::format("{:.0f} at once", point.level),
      fmt::format("{:.0f}/{:.0f}", point.prompt_tokens, point.output_tokens)};
  errors.ttft.add(point.measured.ttft, predicted.ttft, row);
  errors.tpot.add(point.measured.tpot, predicted.tpot, row);
  return row;
}

// Returns the verdict, which is of the points held out if there are any.
std::string tabulate(report::Screen& screen, const std::vector<Measurement>& measured, std::size_t fitted,
                     const sim::Fit& fit) {
  const auto heading = [](const char* use) {
    return report::Row{use, "Load", "In/out", "TTFT ms", "Model", "Error", "TPOT ms", "Model", "Error"};
  };
  std::vector<report::Row> rows{heading("Fitted")};
  Errors in_turn;
  Errors held_out;
  for (std::size_t i = 0; i < measured.size(); ++i) {
    if (i == fitted) rows.insert(rows.end(), {report::Row{}, heading("Held out")});
    report::Row row = row_of(measured[i], fit.checks[i], i < fitted ? in_turn : held_out);
    if (i >= fitted || i < most_rows_shown) rows.push_back(std::move(row));
  }
  screen.table(rows);
  screen.blank_line();
  if (!fit.profile.evidence) {
    log::warning({.problem = "no load is held out, so nothing shows how well the profile predicts",
                  .hint = "measure three or more loads"});
    return "not tested on other loads";
  }
  screen.entry("Table", fmt::format("Means. Each row is predicted by times that were fitted without it.{}",
                                    fitted > most_rows_shown
                                        ? fmt::format(" {} more are not shown.", fitted - most_rows_shown)
                                        : ""));
  const Errors& errors = fitted < measured.size() ? held_out : in_turn;
  if (errors.tpot.value() > useless_error || errors.ttft.value() > 2 * useless_error) {
    log::warning({.problem = "this profile does not describe the server",
                  .hint = "check the limits given by flags, and fit on more loads with varied lengths"});
  }
  return fitted < measured.size()
             ? fmt::format("{} on {} held out", errors.text(), count_of(measured.size() - fitted, "load"))
             : errors.text() + ", with each load held out in turn";
}

std::string describe_limits(const sim::SchedulerSettings& settings) {
  return fmt::format("{} slots, {} tokens a step, {} prefix cache; {}", with_commas(settings.slots),
                     with_commas(settings.batching->token_budget), settings.cache.keeps_prefixes ? "a" : "no",
                     sim::describe_cache(settings.cache));
}

// The profile that is there may have been edited, or fitted to measurements that are gone.
void save(const std::filesystem::path& out, const std::string& yaml) {
  std::error_code failure;
  if (std::filesystem::is_regular_file(out, failure)) {
    const std::uintmax_t size = std::filesystem::file_size(out, failure);
    if (size == yaml.size() && read_file(out, yaml.size()) == yaml) return;
    if (size > 0) report::RunFolder{out.parent_path(), ""}.clear(out.filename().string());
  }
  replace_file(out, yaml);
}

}  // namespace

void fill_in_limits(const remote::EngineLimits& shown, sim::KnownLimits& known) {
  if (!known.kv_blocks && shown.kv_tokens) {
    if (shown.block_size >= 8 && shown.block_size <= 1024) known.block_size = *shown.block_size;
    known.kv_blocks = std::clamp<std::int64_t>(*shown.kv_tokens / known.block_size, 1, sim::max_kv_blocks);
  }
  if (!known.slots && shown.slots) known.slots = std::min(*shown.slots, sim::max_slots);
  if (!known.token_budget && shown.token_budget)
    known.token_budget = std::min(*shown.token_budget, sim::max_context);
  if (!known.keeps_prefixes) known.keeps_prefixes = shown.caches_prefixes;
}

void refuse_to_overwrite(const std::string& out) {
  std::error_code failure;
  if (!std::filesystem::is_regular_file(out, failure) || std::filesystem::is_empty(out, failure)) return;
  try {
    sim::load_profile(std::filesystem::absolute(out));
  } catch (const Error&) {
    throw Error{Diagnostic{out, 0, "exists, and is not a profile", "give another --out"}};
  }
}

std::string fit_profile(std::vector<Measurement> measured, const FitSettings& given, bool colour) {
  keep_one_series(measured, given.series);
  const std::size_t fitted = thin_out(measured, hold_out(measured, given.held_out));
  sim::KnownLimits known = given.known;
  std::optional<bool> has_cache;
  std::vector<sim::Point> points;
  for (const Measurement& one : measured) {
    sim::Point& point = points.emplace_back(one.point);
    if (known.slots) point.slots.reset();
    if (known.token_budget) point.token_budget.reset();
    fill_in_limits({.kv_tokens = one.shown.kv_tokens}, known);
    if (one.shown.caches_prefixes) has_cache = has_cache.value_or(false) || *one.shown.caches_prefixes;
    known.reserves_output = known.reserves_output || one.reserves_output;
  }
  if (!known.keeps_prefixes && !has_cache) {
    log::info(
        "Assuming a prefix cache, as most engines have; if yours has none, give --no-enable-prefix-caching");
  }
  known.keeps_prefixes = known.keeps_prefixes.value_or(has_cache.value_or(true));
  log::info(fmt::format("Fitting to {}", count_of(fitted, "load")));
  sim::Fit fit = sim::fit(std::span{points}.first(fitted), std::span{points}.subspan(fitted), known);

  report::Screen screen{colour};
  const std::string verdict = tabulate(screen, measured, fitted, fit);
  const std::string& model = measured.front().model;
  sim::Profile& profile = fit.profile;
  profile.source = fmt::format("Fitted to {}{}; {}", count_of(fitted, "load"),
                               model.empty() ? "" : " of " + printable(excerpt(model, 200)), verdict);
  profile.max_model_len =
      std::clamp<std::int64_t>(given.max_model_len.value_or(profile.max_model_len), 2, sim::max_context);
  save(given.out, sim::to_yaml(profile));
  screen.entry("Accuracy", verdict);
  screen.entry("Limits", describe_limits(profile.scheduler));
  if (const sim::ClientHabits& habits = profile.habits;
      habits.length_spread > 0 || habits.requests_per_slot != sim::ClientHabits{}.requests_per_slot) {
    screen.entry("Client",
                 fmt::format("length_spread {:g} and requests_per_slot {:g}, which `predict --points` "
                             "takes for blank cells",
                             habits.length_spread, habits.requests_per_slot));
  }
  if (!known.kv_blocks && profile.scheduler.cache.blocks != sim::ample_kv_blocks) {
    log::info("The KV cache's size is inferred from queues; give --kv-cache-size if you know it");
  }
  screen.whole_entry("Profile", given.out);
  return screen.text();
}

std::string fit_files(const std::vector<std::string>& paths, FitSettings given, bool colour) {
  std::vector<Measurement> measured;
  for (const std::string& path : paths) {
    const std::uint64_t first = measured.empty() ? 0 : measured.back().number + 1;
    for (Measurement& one : read_measurements(path)) measured.emplace_back(std::move(one)).number += first;
  }
  if (given.out.empty()) given.out = default_place(paths.front());
  refuse_to_overwrite(given.out);
  return fit_profile(std::move(measured), given, colour);
}

}  // namespace inferometer::study
