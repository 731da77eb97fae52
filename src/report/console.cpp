#include "report/console.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "metrics/hit_rates.hpp"
#include "model/servers.hpp"
#include "model/sharding.hpp"
#include "report/accuracy/tables.hpp"
#include "report/answers.hpp"
#include "report/console_tables.hpp"
#include "report/headline.hpp"
#include "report/prediction.hpp"
#include "report/search_report.hpp"
#include "report/server_metrics.hpp"
#include "report/sessions/tables.hpp"
#include "report/structured_output.hpp"

namespace inferometer::report {
namespace {

using metrics::Count;
using metrics::Figures;
using metrics::Quantity;
using Need = Screen::Need;
using Style = Screen::Style;

std::string describe_arrivals(const LoadPlan& load) {
  if (load.arrival == Arrival::gamma || load.burstiness != 1)
    return fmt::format("gamma gaps of shape {:g}", load.burstiness);
  constexpr std::array names{"random gaps", "even gaps", "Poisson arrivals"};
  return names[static_cast<std::size_t>(load.arrival)];
}

std::string describe_session_stage(const StagePlan& stage) {
  const SessionStagePlan& sessions = *stage.sessions;
  std::string text = sessions.count ? count_of(*sessions.count, "session") : "sessions";
  if (sessions.rate) text += fmt::format(", {:g} a second", *sessions.rate);
  if (sessions.concurrent > 0)
    text += fmt::format(", {}{} at a time", sessions.rate ? "at most " : "", sessions.concurrent);
  if (sessions.concurrent == 0 && !sessions.rate) text += ", all at once";
  return stage.duration ? text + " for " + describe_duration(*stage.duration) : text;
}

std::string describe_stage(const StagePlan& stage) {
  std::string text = stage.concurrency ? fmt::format("{} in flight", *stage.concurrency)
                                       : fmt::format("{:g} req/s", stage.rate.value_or(0));
  if (stage.ramp) text += fmt::format(", ramped to {:g}", stage.ramp->to);
  if (stage.duration) return text + " for " + describe_duration(*stage.duration);
  return stage.num_requests ? text + " for " + count_of(*stage.num_requests, "request") : text;
}

std::string describe_load(const RunInfo& info) {
  const LoadPlan& load = info.load;
  const bool one_stage = load.stages.size() == 1;
  std::string text = count_of(load.stages.size(), "stage");
  if (load.type == LoadType::trace_replay) {
    text = one_stage ? "trace replay" : text + " of trace replay";
    if (load.trace && !load.search) text += fmt::format(" at {:g}x", load.trace->speed);
  } else if (load.type == LoadType::trace_session_replay) {
    text = one_stage && load.stages.front().sessions ? describe_session_stage(load.stages.front())
                                                     : text + " of sessions";
  } else if (load.all_at_once && one_stage) {
    const StagePlan& stage = load.stages.front();
    text = fmt::format("{} at once", count_of(*stage.num_requests, "request"));
    if (std::cmp_less(*stage.concurrency, *stage.num_requests))
      text += ", over " + count_of(static_cast<std::uint64_t>(*stage.concurrency), "connection");
  } else {
    if (one_stage) text = describe_stage(load.stages.front());
    text += load.type == LoadType::concurrent ? ", closed loop" : ", " + describe_arrivals(load);
  }
  if (load.ramp_up > 0s) text += ", ramp of " + describe_duration(load.ramp_up);
  if (load.max_in_flight) text += fmt::format(", at most {} in flight", *load.max_in_flight);
  return fmt::format("{}, seed {}", text, info.seed);
}

std::string describe_seconds(double seconds) {
  return describe_duration(from_seconds(std::min(seconds, max_seconds)));
}

// A trace, a cap or a ramp can make this differ from what was asked.
std::string describe_sending(const Section& summary) {
  const Figures& figures = summary.figures;
  std::string text;
  if (const auto rate = figures.achieved_rate()) {
    text = fmt::format("{} req/s for {}; ", rounded(rate), describe_seconds(figures.windows.starts));
  }
  text += fmt::format("{} in flight on average", rounded(figures.mean_in_flight()));
  if (summary.peak_in_flight) text += fmt::format(", {} at most", *summary.peak_in_flight);
  return text;
}

std::string describe_warmup(const WarmupCounts& warmup) {
  return fmt::format("{} sent, {} failed{}; not measured{}", with_commas(warmup.sent),
                     with_commas(warmup.failed),
                     warmup.cancelled > 0 ? fmt::format(", {} cancelled", with_commas(warmup.cancelled)) : "",
                     warmup.salted ? "" : ", but it put the measured prompts in the server's cache");
}

// Such as "3 on 2 hosts; clocks agree within 12 ms".
std::string describe_shards(const Sharding& sharding) {
  std::set<std::string_view> hosts;
  std::size_t joined = 0;
  Duration offset{};
  Duration error{};
  for (const ShardInfo& shard : sharding.shards) {
    if (!shard.joined) continue;
    ++joined;
    hosts.insert(shard.host);
    offset = std::max(offset, std::chrono::abs(shard.clock_offset));
    error = std::max(error, shard.clock_error);
  }
  std::string text = std::to_string(joined);
  if (joined < sharding.shards.size()) text += fmt::format(" of {}", sharding.shards.size());
  text += " on " + count_of(hosts.size(), "host");
  if (joined < 2) return text;
  if (offset == 0s) return text + "; clocks agree within " + describe_duration(error);
  return fmt::format("{}; clocks up to {} apart, matched within {}", text, describe_duration(offset),
                     describe_duration(error));
}

// Such as "started cold, by cache_salt; 49% hits, where the workload implies 50%".
std::string describe_prefix_cache(const RunInfo& info, const Section& summary) {
  const CachePlan& cache = info.load.cache;
  std::string text = "kept, so earlier runs and stages can warm it";
  if (cache.mode == CacheMode::fresh)
    text = cache.place == SaltPlace::cache_salt ? "started cold, by cache_salt"
                                                : "started cold, by unique text in front of each prompt";
  const metrics::HitRates rates = metrics::hit_rates(info, summary.stage, false, summary.figures);
  if (rates.hit_rate)
    text += fmt::format("; {:.0f}% hits{}", 100 * *rates.hit_rate,
                        rates.is_ours ? "" : " among all the server's clients");
  if (rates.implied && (rates.hit_rate || *rates.implied >= 0.005))
    text += fmt::format("{} the workload implies {:.0f}%", rates.hit_rate ? ", where" : ";",
                        100 * *rates.implied);
  if (const auto more = rates.unintended(); more && *more <= 0.01 && *more + rates.excused >= 0.05)
    text += " beyond what all prompts start with";
  return text;
}

void add_names(Screen& screen, const RunInfo& info) {
  screen.set_need(Need::usual);
  screen.cut_entry("Title", info.report.title);
  std::string labels;
  for (const RunLabel& label : info.report.run_labels)
    labels += fmt::format("{}{}={}", labels.empty() ? "" : ", ", label.key, label.value);
  screen.cut_entry("Labels", labels);
  screen.set_need(Need::vital);
  screen.cut_entry("Model", info.model);
  std::string where = info.urls.empty() ? info.url : count_of(info.urls.size(), "URL");
  std::string kind =
      info.server_identity ? describe(*info.server_identity) : std::string{name_of(info.server_type)};
  if (info.prediction) {
    where = describe_fleet(info.prediction->fleet);
    kind = "predicted";
  }
  screen.cut_entry("Server", fmt::format("{} ({}, {}, {})", where, kind, name_of(info.api),
                                         info.streaming ? "streamed" : "not streamed"));
  screen.cut_entry("Workload", info.workload);
}

void add_load(Screen& screen, const RunInfo& info, const Section& summary) {
  screen.entry("Load asked", describe_load(info));
  if (const auto& window = info.report.window) {
    screen.entry(
        "Window",
        fmt::format("only requests that ended from {} into the run to {}", describe_duration(window->from),
                    window->to ? describe_duration(*window->to) : "its end"),
        Style::warning);
  }
  screen.set_need(Need::usual);
  if (summary.figures.requests() > 0 && !info.load.search)
    screen.entry("Load sent", describe_sending(summary));
  screen.set_need(Need::detail);
  if (info.saturation_rate)
    screen.entry("Sweep",
                 fmt::format("the rates go up to the {} req/s that the server completed in a first burst",
                             rounded(info.saturation_rate)));
  if (info.sharding) screen.entry("Shards", describe_shards(*info.sharding));
  if (const auto& warmup = summary.warmup) {
    screen.entry("Warm-up", describe_warmup(*warmup), warmup->failed > 0 ? Style::warning : Style::plain);
  }
}

void add_status(Screen& screen, const RunInfo& info, const RunSections& sections) {
  const Status status = sections.summary.status;
  if (status == Status::completed || has_only_accuracy(info)) return;
  constexpr auto causes = name_list("", "interrupted", "timed out", "stopped by a circuit breaker");
  const bool marked = info.load.stages.size() > 1 && !sections.stages.empty() &&
                      sections.stages.back().status != Status::completed;
  screen.entry(
      "Status",
      fmt::format("{}: these results cover only part of the run{}",
                  causes.at(static_cast<std::size_t>(status)), marked ? " (* marks a stage cut short)" : ""),
      Style::warning);
}

// Of many reasons, one screen has the gravest in full, and the start of others.
void add_verdict(Screen& screen, const RunInfo& info, const RunSections& sections) {
  screen.set_need(Need::vital);
  if (sections.search) {
    const Headline answer = headline_of(info, sections);
    screen.entry("Answer", answer.text, answer.style);
  }
  const Headline verdict = verdict_of(info, sections);
  screen.entry("Verdict", verdict.text, verdict.style);
  std::size_t count = 0;
  for (const metrics::Reason& reason : sections.summary.validity.reasons) {
    screen.entry("", fmt::format("[{}] {}", reason.code, reason.message),
                 reason.verdict == metrics::Verdict::invalid ? Style::bad : Style::warning);
    screen.set_need(++count < 6 ? Need::usual : Need::detail);
  }
  screen.set_need(Need::vital);
  add_status(screen, info, sections);
  add_targets(screen, sections.summary.thresholds);
  const auto& best = sections.search ? sections.search->best : std::nullopt;
  add_prediction(screen, info,
                 best ? *std::ranges::find(sections.stages, best->stage, &Section::stage) : sections.summary);
}

// "3 bad, 5 filtered", without those that are zero.
std::string list_counts(const Figures& figures,
                        std::initializer_list<std::pair<Count, std::string_view>> counts) {
  std::string text;
  for (const auto& [count, name] : counts) {
    if (figures.counts[count] > 0)
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ", with_commas(figures.counts[count]), name);
  }
  return text;
}

void add_workload_notes(Screen& screen, const Figures& figures) {
  if (const std::uint64_t repeated = figures.repeated_prompts(); repeated > 0) {
    const std::uint64_t prompts = figures.counts[Count::hashed_prompts];
    screen.entry("Repeats",
                 fmt::format("{}{} of {} ({}) equal an earlier one, which a server may have cached",
                             figures.counts[Count::estimated_prompts] > 0 ? "about " : "",
                             with_commas(repeated), count_of(prompts, "prompt"), share(repeated, prompts)));
  }
  const std::string rows = list_counts(
      figures,
      {{Count::bad_rows, "bad"}, {Count::filtered_rows, "filtered"}, {Count::too_long_rows, "too long"}});
  if (!rows.empty()) screen.entry("Skipped", "dataset rows: " + rows);
  screen.entry("Sent again",
               list_counts(figures, {{Count::retries, "retried"},
                                     {Count::resends, "resent after an idle connection closed"}}));
}

void add_errors(Screen& screen, const std::vector<metrics::ErrorGroup>& errors) {
  constexpr std::size_t max_shown = 4;
  const std::size_t shown = std::min(errors.size(), max_shown);
  for (std::size_t i = 0; i < shown; ++i) {
    const auto& [label, count, messages, session_ids] = errors[i];
    std::string text =
        fmt::format("{:>{}} x {}", with_commas(count), with_commas(errors.front().count).size(), label);
    if (!messages.empty() && !messages.front().empty()) text += ": " + messages.front();
    screen.set_need(i == 0 ? Need::vital : Need::detail);
    screen.cut_entry(i == 0 ? "Failures" : "", text);
  }
  if (errors.size() > shown)
    screen.entry("", fmt::format("and {}", count_of(errors.size() - shown, "other kind")));
}

void add_outcomes(Screen& screen, const Figures& figures) {
  const std::uint64_t failures = figures.counts[Count::failures];
  const std::uint64_t cancelled = figures.counts[Count::cancelled];
  const std::uint64_t on_purpose = figures.counts[Count::cancelled_on_purpose];
  std::string text = fmt::format("{} in {}{}: {} succeeded, {} failed", with_commas(figures.requests()),
                                 describe_seconds(figures.windows.all),
                                 figures.windows.stages > 1 ? " (without pauses)" : "",
                                 with_commas(figures.counts[Count::successes]), with_commas(failures));
  if (failures > 0) text += fmt::format(" ({})", share(failures, figures.attempts()));
  if (cancelled > 0) text += fmt::format(", {} cancelled", with_commas(cancelled));
  if (on_purpose > 0) text += fmt::format(" ({} on purpose)", with_commas(on_purpose));
  Style style = failures + cancelled == on_purpose ? Style::good : Style::warning;
  if (failures * 20 > figures.attempts()) style = Style::bad;  // Over 5%.
  screen.entry("Requests", text, style);
}

void add_throughput(Screen& screen, const ReportPlan& plan, const Figures& figures) {
  const auto rate = [&](std::optional<double> amount) { return rounded(figures.rate(amount)); };
  screen.entry("Throughput",
               fmt::format("{} req/s, {} output tok/s, {} prompt tok/s, {}",
                           rate(figures.counts[Count::successes]), rate(figures.total(Metric::output_tokens)),
                           rate(figures.total(Metric::prompt_tokens)), basis_text(figures)));
  for (const auto& [items, name] : {std::pair{Quantity::images, "images"},
                                    {Quantity::videos, "videos"},
                                    {Quantity::audios, "audio clips"}}) {
    if (figures.total(items) > 0) screen.entry("", fmt::format("{} {}/s", rate(figures.total(items)), name));
  }
  add_per_user(screen, figures);
  add_per_gpu(screen, plan, figures);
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
  if (!takes_messages(api)) {  // A chat template always adds tokens.
    note(counts[Count::prompt_mismatches], counts[Count::prompt_compared],
         "prompts have another length by the server's count");
  }
  if (!traits_of(api).generates()) return;
  note(counts[Count::output_shorter], successes, "replies were shorter than asked");
  note(counts[Count::output_longer], successes, "replies were longer than asked");
  note(counts[Count::output_mismatches], counts[Count::output_compared],
       "replies checked have another length by our tokenizer");
  note(successes - figures.samples(Metric::output_tokens), successes,
       "replies have no token count, as the server sent none: give --tokenizer");
}

void add_client(Screen& screen, const RunInfo& info, const Section& summary) {
  std::string text;
  if (summary.client) {
    text = fmt::format("{} CPU cores, {}, ", rounded(summary.client->cores()),
                       count_of(static_cast<std::uint64_t>(summary.client->threads), "thread"));
  }
  text += count_of(summary.figures.samples(Quantity::connect_time), "connection");
  const auto ahead = info.load.open_connections;
  if (ahead ? ahead > 0 : info.url.starts_with("https:")) text += " besides those opened ahead";
  if (const auto source = summary.figures.timestamp_source()) text += fmt::format(", {} timestamps", *source);
  screen.entry("Client", text);
}

void add_requests(Screen& screen, const RunSections& sections) {
  const Figures& figures = sections.summary.figures;
  screen.set_need(Need::vital);
  if (sections.stages.empty()) {
    screen.entry("Requests", "none were recorded", Style::bad);
  } else if (!sections.search) {
    add_outcomes(screen, figures);
  }
  add_errors(screen, figures.errors);
  if (sections.search) return;
  screen.set_need(Need::usual);
  if (sections.sessions) add_session_outcomes(screen, sections.sessions->summary);
  if (figures.structured) add_conformance(screen, *figures.structured);
}

void add_latency_and_throughput(Screen& screen, const RunInfo& info, const RunSections& sections) {
  const Figures& figures = sections.summary.figures;
  if (figures.counts[Count::successes] > 0) {
    screen.set_need(Need::vital);
    add_latency_table(screen, figures, sections.stages.size() > 1);
    add_thin_note(screen, sections);
    screen.set_need(Need::detail);
    add_intervals(screen, info, sections.summary);
  }
  add_precision(screen, info, sections.stages);
  screen.blank_line();
  screen.set_need(Need::vital);
  if (figures.counts[Count::successes] > 0) add_throughput(screen, info.report, figures);
  screen.set_need(Need::usual);
  add_cost(screen, "Cost", info.report, sections.summary);
  screen.set_need(Need::extra);
  if (sections.stages.size() > 1) {
    for (const Section& stage : sections.stages) add_cost(screen, "", info.report, stage);
  }
}

void add_breakdowns(Screen& screen, const RunInfo& info, const RunSections& sections) {
  const Figures& figures = sections.summary.figures;
  screen.set_need(Need::usual);
  if (info.load.stages.size() > 1) {
    screen.blank_line();
    add_stage_table(screen, info.load, sections.stages);
  }
  screen.set_need(Need::detail);
  add_part_tables(screen, info, sections.parts);
  if (figures.structured) add_constraint_table(screen, *figures.structured);
  if (const auto& sessions = sections.sessions) {
    add_session_tables(screen, *sessions);
    add_turn_table(screen, sessions->summary.figures.turns);
    screen.set_need(Need::extra);
    add_label_tables(screen, sessions->summary.figures.turns);
  }
  screen.set_need(Need::extra);
  screen.blank_line();
  if (figures.counts[Count::successes] > 0) add_length_table(screen, figures);
}

void add_run_notes(Screen& screen, const RunInfo& info, const RunSections& sections) {
  const Figures& figures = sections.summary.figures;
  screen.set_need(Need::usual);
  screen.entry("Cache", describe_prefix_cache(info, sections.summary));
  if (sections.search || sections.stages.empty()) return;
  add_length_notes(screen, figures, info.api);
  add_workload_notes(screen, figures);
  if (const auto& server = sections.server_metrics) {
    const std::string text =
        info.report.window ? "over whole stages, not the window: " + describe_server_metrics(*server, nullptr)
                           : describe_server_metrics(*server, &figures);
    screen.entry("Server says", text, server->problems.empty() ? Style::plain : Style::warning);
    if (const std::string energy = describe_energy(*server, figures, info.report.gpus);
        !energy.empty() && !info.report.window)
      screen.entry("Energy", energy);
  }
  screen.set_need(Need::extra);
  if (!info.prediction) add_client(screen, info, sections.summary);
}

}  // namespace

Screen console_screen(const RunInfo& info, const RunSections& sections, bool colour) {
  const bool has_load = !has_only_accuracy(info);
  Screen screen{colour};
  screen.blank_line();
  add_verdict(screen, info, sections);
  screen.blank_line();
  add_names(screen, info);
  if (has_load) {
    add_load(screen, info, sections.summary);
    add_requests(screen, sections);
  }
  screen.blank_line();
  if (has_load && !sections.stages.empty())
    sections.search ? add_search(screen, info, sections) : add_latency_and_throughput(screen, info, sections);
  screen.set_need(Need::usual);
  add_accuracy(screen, sections.accuracy);
  if (has_load && !sections.stages.empty() && !sections.search) add_breakdowns(screen, info, sections);
  screen.blank_line();
  if (has_load) add_run_notes(screen, info, sections);
  return screen;
}

std::string console_text(const RunInfo& info, const RunSections& sections, const std::string& files,
                         bool colour, std::optional<std::size_t> height) {
  Screen screen = console_screen(info, sections, colour);
  screen.set_need(Need::vital);
  screen.whole_entry("Reports", files);
  if (!height) return screen.narrow_text();
  return screen.one_screen(*height, "the rest is in report.html, and in: inferometer report DIR --full");
}

}  // namespace inferometer::report
