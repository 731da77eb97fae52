#include "study/fit/points_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <functional>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "metrics/percentiles.hpp"
#include "model/plan/fleet.hpp"
#include "report/exports/csv.hpp"
#include "sim/model/fit/fit.hpp"
#include "sim/model/fit/replay.hpp"
#include "study/fit/sheet.hpp"

namespace inferometer::study {
namespace {

constexpr std::size_t most_points_in_a_file = 10'000;
constexpr std::int64_t most_in_flight = 100'000;

constexpr auto load_columns = name_list("load", "level", "input_tokens", "output_tokens");
constexpr auto request_columns = name_list("arrival_s", "input_tokens", "output_tokens", "ttft_ms", "e2e_ms");
constexpr auto result_columns =
    name_list("ttft_mean_ms", "tpot_mean_ms", "ttft_p99_ms", "e2e_mean_ms", "requests_per_s");
constexpr auto known_columns = name_list(
    "series", "load", "level", "input_tokens", "output_tokens", "max_num_seqs", "max_num_batched_tokens",
    "length_spread", "requests_per_slot", "replicas", "requests", "duration_s", "requests_per_s",
    "ttft_mean_ms", "tpot_mean_ms", "e2e_mean_ms", "arrival_s", "ttft_ms", "e2e_ms");

Sheet open_sheet(input::OpenText text) {
  return {std::move(text), known_columns,
          "a table of points starts with load,level,input_tokens,output_tokens,ttft_mean_ms,tpot_mean_ms"};
}

void require_loads(const Sheet& sheet) {
  for (const std::string_view name : load_columns) sheet.require(name);
  if (sheet.rows().size() > most_points_in_a_file)
    sheet.refuse(0, fmt::format("has over {} points", with_commas(most_points_in_a_file)), "split it");
}

sim::Point read_load(const Sheet& sheet, const Sheet::Row& row, std::int64_t replicas = 1) {
  constexpr auto pacings = names_of(sim::Pacing{});
  const std::string_view word = sheet.text(row, "load");
  const auto* pacing = std::ranges::find(pacings, lower_case(word));
  if (pacing == pacings.end())
    sheet.refuse(row.line, fmt::format("load \"{}\" is not concurrency, rate or poisson", excerpt(word, 40)));
  sim::Point point{.pacing = static_cast<sim::Pacing>(pacing - pacings.begin()),
                   .level = sheet.required_number(row, "level", 1e-4, 1e6),
                   .prompt_tokens = sheet.required_number(row, "input_tokens", 1, max_point_tokens),
                   .output_tokens = sheet.required_number(row, "output_tokens", 1, max_point_tokens),
                   .length_spread = sheet.number(row, "length_spread", 0, 1),
                   .requests_per_slot = sheet.number(row, "requests_per_slot", 1, 1000),
                   .requests = sheet.count(row, "requests", 1'000'000'000),
                   .replicas = sheet.count(row, "replicas", max_replicas).value_or(replicas),
                   .slots = sheet.count(row, "max_num_seqs", sim::max_slots),
                   .token_budget = sheet.count(row, "max_num_batched_tokens", sim::max_context)};
  if (!point.is_open_loop()) point.level = static_cast<double>(*sheet.count(row, "level", most_in_flight));
  if (const auto seconds = sheet.number(row, "duration_s", 1e-3, max_point_seconds))
    point.duration = from_seconds(*seconds);
  return point;
}

std::optional<double> seconds_in(const Sheet& sheet, const Sheet::Row& row, std::string_view name) {
  const auto milliseconds = sheet.number(row, name, 0, max_point_seconds * 1e3);
  return milliseconds > 0 ? std::optional{*milliseconds / 1e3} : std::nullopt;
}

std::optional<double> time_a_token(std::optional<double> ttft, std::optional<double> latency, double tokens) {
  return ttft && latency > ttft && tokens > 1 ? std::optional{(*latency - *ttft) / (tokens - 1)}
                                              : std::nullopt;
}

std::vector<Measurement> read_points(const Sheet& sheet, const std::string& file) {
  require_loads(sheet);
  sheet.require("ttft_mean_ms");
  if (!sheet.column("e2e_mean_ms")) sheet.require("tpot_mean_ms");
  if (sheet.column("tpot_mean_ms_low")) sheet.refuse(0, "holds predictions", "fit to measurements");
  std::vector<Measurement> all;
  for (std::uint64_t number = 0; const Sheet::Row& row : sheet.rows()) {
    Measurement one{read_load(sheet, row), number++, std::string{sheet.text(row, "series")},
                    std::string{sheet.text(row, "model")}};
    auto& [ttft, tpot] = one.point.measured;
    ttft = seconds_in(sheet, row, "ttft_mean_ms");
    tpot = seconds_in(sheet, row, "tpot_mean_ms");
    if (!tpot) tpot = time_a_token(ttft, seconds_in(sheet, row, "e2e_mean_ms"), one.point.output_tokens);
    if (const auto rate = sheet.number(row, "requests_per_s", 0, 1e7); rate > 0) one.point.throughput = rate;
    const std::string server = lower_case(sheet.text(row, "server"));
    one.reserves_output = server.starts_with("trt") || server.starts_with("tensorrt");
    if (ttft || tpot) all.push_back(std::move(one));
  }
  if (all.empty()) sheet.refuse(0, "has no row with ttft_mean_ms or tpot_mean_ms");
  if (const std::size_t blank = sheet.rows().size() - all.size(); blank > 0)
    log::warning(
        {.file = file, .problem = fmt::format("left out {} with no results", count_of(blank, "row"))});
  return all;
}

Measurement read_requests(const Sheet& sheet, const std::string& file) {
  for (const std::string_view name : request_columns) sheet.require(name);
  const auto arrival = [&](const Sheet::Row& row) {
    return sheet.required_number(row, "arrival_s", 0, 1e10);
  };
  const double first = arrival(std::ranges::min(sheet.rows(), {}, arrival));
  std::vector<sim::Observation> requests;
  for (const Sheet::Row& row : sheet.rows()) {
    const auto ttft = seconds_in(sheet, row, "ttft_ms");
    const auto latency = seconds_in(sheet, row, "e2e_ms");
    if (latency && latency < ttft)
      sheet.refuse(row.line, "e2e_ms is below ttft_ms", "both count from the arrival");
    if (arrival(row) - first > max_seconds) sheet.refuse(row.line, "arrival_s is years after the first");
    const double tokens = sheet.required_number(row, "output_tokens", 1, max_point_tokens);
    const Duration start = from_seconds(arrival(row) - first);
    requests.push_back(
        {.start = start,
         .end = start + from_seconds(ttft ? latency.value_or(0) : 0),
         .prompt_tokens = std::llround(sheet.required_number(row, "input_tokens", 1, max_point_tokens)),
         .output_tokens = std::llround(tokens),
         .latencies = {ttft, time_a_token(ttft, latency, tokens)}});
  }
  const auto is_timed = [](const sim::Observation& request) { return request.end > request.start; };
  const auto timed = static_cast<std::size_t>(std::ranges::count_if(requests, is_timed));
  if (timed < sim::fewest_requests_to_fit)
    sheet.refuse(0, fmt::format("has fewer than {} requests with their times", sim::fewest_requests_to_fit));
  if (timed < requests.size())
    log::info(fmt::format("{}: {} without times will count only as load", file,
                          count_of(requests.size() - timed, "request")));
  return {sim::recorded_point(std::move(requests), std::nullopt)};
}

// In the order of `added_columns`.
std::vector<std::string> predict_cells(const sim::Profile& profile, const sim::Point& point) {
  const sim::Replayed found = sim::replay(point, profile);
  const sim::Uncertainty doubt =
      sim::uncertainty_at(profile, sim::operating_point(point, found.in_flight, found.mean));
  std::vector<double> ttfts;
  ttfts.reserve(found.requests.size());
  for (const sim::Latencies& request : found.requests) ttfts.push_back(*request.ttft);
  std::ranges::sort(ttfts);
  std::vector<std::string> cells;
  const auto add = [&](std::optional<double> value, double scale, double factor) {
    const sim::Interval range = sim::interval(value.value_or(0), factor);
    for (const double each : {value.value_or(0), range.low, range.high})
      cells.push_back(value ? fmt::format("{:.{}f}", each * scale, each * scale < 1 ? 5 : 3) : "");
  };
  add(found.mean.ttft, 1e3, doubt.ttft);
  add(found.mean.tpot, 1e3, doubt.tpot);
  add(metrics::percentile_of(ttfts, 0.99), 1e3, doubt.tail);
  add(found.latency, 1e3, doubt.latency);
  add(found.throughput, 1, doubt.throughput);
  cells.push_back(
      report::csv_text(sim::caveat(profile).value_or(fmt::to_string(fmt::join(doubt.outside, "; ")))));
  return cells;
}

// They can change TTFT severalfold.
void announce_habits(const sim::ClientHabits& habits, const std::vector<sim::Point>& points) {
  const auto announce = [&](std::string_view column, double value, double usual, auto takes_it) {
    const auto rows = static_cast<std::uint64_t>(std::ranges::count_if(points, takes_it));
    if (rows == 0 || value == usual) return;
    log::info(
        fmt::format("Taking {} {:g} for {}, as in the table that the profile was fitted to; fill in that "
                    "column to change it",
                    column, value, count_of(rows, "row")));
  };
  const sim::ClientHabits usual;
  announce("length_spread", habits.length_spread, usual.length_spread,
           [](const sim::Point& point) { return !point.length_spread; });
  announce("requests_per_slot", habits.requests_per_slot, usual.requests_per_slot,
           std::mem_fn(&sim::Point::lacks_run_length));
}

std::vector<std::string> added_columns() {
  std::vector<std::string> names;
  for (const std::string_view name : result_columns) {
    for (const char* ending : {"", "_low", "_high"}) names.push_back(fmt::format("{}{}", name, ending));
  }
  names.emplace_back("outside");
  return names;
}

std::string plain_or_quoted(const std::string& cell) {
  const bool is_plain = std::ranges::all_of(
      cell, [](char c) { return c == '_' || c == '.' || std::isalnum(static_cast<unsigned char>(c)) != 0; });
  return is_plain ? cell : report::csv_text(cell);
}

}  // namespace

std::vector<Measurement> parse_measured_file(input::OpenText text) {
  const std::string file = text.file;
  const Sheet sheet = open_sheet(std::move(text));
  return sheet.column("arrival_s") ? std::vector{read_requests(sheet, file)} : read_points(sheet, file);
}

std::string predict_points(const sim::Profile& profile, input::OpenText text,
                           std::optional<std::int64_t> replicas) {
  const Sheet sheet = open_sheet(std::move(text));
  if (sheet.column("arrival_s")) sheet.refuse(0, "has a row for each request", "predict it with --trace");
  require_loads(sheet);
  std::vector<sim::Point> points;
  for (const Sheet::Row& row : sheet.rows()) {
    const sim::Point& point = points.emplace_back(read_load(sheet, row, replicas.value_or(1)));
    if (replicas && point.replicas != *replicas) {
      sheet.refuse(row.line, fmt::format("replicas is {}, but --replicas is {}", point.replicas, *replicas),
                   "leave out the flag, or blank the column");
    }
  }
  announce_habits(profile.habits, points);

  std::vector<std::string> names(sheet.names().size());
  std::ranges::transform(sheet.names(), names.begin(), plain_or_quoted);
  std::vector<std::size_t> places;
  for (const std::string& name : added_columns()) {
    places.push_back(sheet.column(name).value_or(names.size()));
    if (places.back() == names.size()) names.push_back(name);
  }
  std::string csv = fmt::format("{}\n", fmt::join(names, ","));
  for (std::size_t index = 0; const Sheet::Row& row : sheet.rows()) {
    std::vector<std::string> cells(names.size());
    std::ranges::transform(row.cells, cells.begin(), [&](const std::string& cell) {
      const auto number = cell.find(',') == npos ? std::nullopt : sheet.as_number(cell);
      return number ? fmt::to_string(*number) : plain_or_quoted(cell);
    });
    try {
      std::vector<std::string> predicted = predict_cells(profile, points[index++]);
      for (std::size_t i = 0; i < places.size(); ++i) cells[places[i]] = std::move(predicted[i]);
    } catch (const Error& error) {
      sheet.refuse(row.line, error.diagnostics().front().problem, error.diagnostics().front().hint);
    }
    csv += fmt::format("{}\n", fmt::join(cells, ","));
  }
  return csv;
}

}  // namespace inferometer::study
