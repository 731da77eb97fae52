#include "report/console.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "report/console_tables.hpp"
#include "report/layout.hpp"

namespace inferometer::report {
namespace {

using metrics::Count;
using metrics::Figures;
using metrics::per_second;
using metrics::Quantity;
using Style = Screen::Style;

std::string describe_arrivals(const LoadPlan& load) {
  if (load.arrival == Arrival::gamma) return fmt::format("gamma gaps of shape {:g}", load.burstiness);
  constexpr std::array names{"random gaps", "even gaps", "Poisson arrivals"};
  return names[static_cast<std::size_t>(load.arrival)];
}

std::string describe_stage(const StagePlan& stage) {
  std::string text = stage.concurrency ? fmt::format("{} in flight", *stage.concurrency)
                                       : fmt::format("{:g} req/s", stage.rate.value_or(0));
  if (stage.duration) return text + " for " + describe_duration(*stage.duration);
  return stage.num_requests ? text + " for " + count_of(*stage.num_requests, "request") : text;
}

std::string describe_load(const RunInfo& info, const RunSections& sections) {
  const LoadPlan& load = info.load;
  const bool one_stage = load.stages.size() == 1;
  std::string text = count_of(load.stages.size(), "stage");
  if (load.type == LoadType::trace_replay) {
    text = one_stage ? "trace replay" : text + " of trace replay";
    if (load.trace) text += fmt::format(" at {:g}x", load.trace->speed);
  } else {
    if (one_stage) text = describe_stage(load.stages.front());
    text += load.type == LoadType::concurrent ? ", closed loop" : ", " + describe_arrivals(load);
  }
  text += fmt::format(", seed {}", info.seed);
  const auto achieved = sections.summary.figures.achieved_rate();
  if (one_stage && achieved && load.type != LoadType::concurrent) {
    text += fmt::format("; sent {} req/s", rounded(achieved));
  }
  return text;
}

void add_setup(Screen& screen, const RunInfo& info, const RunSections& sections) {
  screen.entry("Model", info.model);
  screen.entry("Server", fmt::format("{} ({}, {}, {})", info.url, name_of(info.server_type),
                                     name_of(info.api), info.streaming ? "streamed" : "not streamed"));
  screen.entry("Workload", info.workload);
  screen.entry("Load", describe_load(info, sections));
}

void add_errors(Screen& screen, const std::vector<metrics::ErrorGroup>& errors) {
  constexpr std::size_t max_shown = 4;
  const std::size_t shown = std::min(errors.size(), max_shown);
  for (std::size_t i = 0; i < shown; ++i) {
    const auto& [label, count, messages] = errors[i];
    std::string text =
        fmt::format("{:>{}} x {}", with_commas(count), with_commas(errors.front().count).size(), label);
    if (!messages.empty() && !messages.front().empty()) text += ": " + messages.front();
    screen.cut_entry(i == 0 ? "Failures" : "", text);
  }
  if (errors.size() > shown)
    screen.entry("", fmt::format("and {}", count_of(errors.size() - shown, "other kind")));
}

void add_outcomes(Screen& screen, const Figures& figures) {
  const std::uint64_t failures = figures.counts[Count::failures];
  const std::uint64_t cancelled = figures.counts[Count::cancelled];
  const Duration window = from_seconds(std::min(figures.windows.all, max_seconds));
  std::string text =
      fmt::format("{} in {}{}: {} succeeded, {} failed", with_commas(figures.requests()),
                  describe_duration(window), figures.windows.stages > 1 ? " (without pauses)" : "",
                  with_commas(figures.counts[Count::successes]), with_commas(failures));
  if (failures > 0) text += fmt::format(" ({})", share(failures, figures.attempts()));
  if (cancelled > 0) text += fmt::format(", {} cancelled", with_commas(cancelled));
  Style style = failures + cancelled == 0 ? Style::good : Style::warning;
  if (failures * 20 > figures.attempts()) style = Style::bad;  // Over 5%.
  screen.entry("Requests", text, style);
  add_errors(screen, figures.errors);
}

void add_throughput(Screen& screen, const Figures& figures) {
  const auto rate = [&](std::optional<double> amount) {
    return rounded(per_second(amount, figures.windows.all));
  };
  screen.entry("Throughput", fmt::format("{} req/s, {} output tok/s, {} prompt tok/s",
                                         rate(figures.counts[Count::successes]),
                                         rate(figures.total(Quantity::output_tokens)),
                                         rate(figures.total(Quantity::prompt_tokens))));
  if (!figures.goodput.applies()) return;
  const std::uint64_t good = figures.goodput.good_requests;
  screen.entry("Goodput",
               fmt::format("{} req/s: {} of {} met every limit ({})", rate(good), with_commas(good),
                           count_of(figures.attempts(), "attempt"), share(good, figures.attempts())));
}

// Only what differs from the lengths asked for.
void add_length_notes(Screen& screen, const Figures& figures, ApiType api) {
  const auto& counts = figures.counts;
  const std::uint64_t successes = counts[Count::successes];
  std::string_view label = "Lengths";
  const auto note = [&](std::uint64_t part, std::uint64_t whole, std::string_view what) {
    if (part == 0) return;
    screen.entry(label, fmt::format("{} of {} {}", with_commas(part), with_commas(whole), what),
                 Style::warning);
    label = {};
  };
  if (api == ApiType::completion) {  // A chat template always adds tokens.
    note(counts[Count::prompt_mismatches], counts[Count::prompt_compared],
         "prompts have another length by the server's count");
  }
  note(counts[Count::output_shorter], successes, "replies were shorter than asked");
  note(counts[Count::output_longer], successes, "replies were longer than asked");
  note(counts[Count::output_mismatches], counts[Count::output_compared],
       "replies checked have another length by our tokenizer");
  note(successes - figures.samples(Quantity::output_tokens), successes,
       "replies have no token count: no usage came, and no tokenizer is set");
}

void add_client(Screen& screen, const Section& summary) {
  std::string text;
  if (summary.client) {
    text = fmt::format("{} CPU cores, {}, ", rounded(summary.client->cores()),
                       count_of(static_cast<std::uint64_t>(summary.client->threads), "thread"));
  }
  text += count_of(summary.figures.samples(Quantity::connect_time), "connection");
  if (const auto source = summary.figures.timestamp_source()) text += fmt::format(", {} timestamps", *source);
  screen.entry("Client", text);
}

void add_results(Screen& screen, const RunInfo& info, const RunSections& sections) {
  const Figures& figures = sections.summary.figures;
  add_outcomes(screen, figures);
  if (figures.counts[Count::successes] > 0) {
    add_throughput(screen, figures);
    screen.blank_line();
    add_distribution_table(screen, figures);
  }
  if (info.load.stages.size() > 1) {
    screen.blank_line();
    add_stage_table(screen, info.load, sections.stages);
  }
  screen.blank_line();
  add_length_notes(screen, figures, info.api);
  add_client(screen, sections.summary);
}

}  // namespace

std::string console_text(const RunInfo& info, const RunSections& sections, const std::string& files,
                         bool colour) {
  Screen screen{colour};
  screen.blank_line();
  add_setup(screen, info, sections);
  screen.blank_line();
  if (const Status status = sections.summary.status; status != Status::completed) {
    const bool marked = info.load.stages.size() > 1 && !sections.stages.empty() &&
                        sections.stages.back().status != Status::completed;
    screen.entry("Status",
                 fmt::format("{}: these figures cover only part of the run{}", name_of(status),
                             marked ? " (* marks a stage cut short)" : ""),
                 Style::warning);
  }
  if (sections.stages.empty()) {
    screen.entry("Requests", "none were recorded", Style::bad);
  } else {
    add_results(screen, info, sections);
  }
  screen.whole_entry("Reports", files);
  return screen.text();
}

}  // namespace inferometer::report
