#include "report/studies/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "report/columns.hpp"

namespace inferometer::report {
namespace {

using Style = Screen::Style;

std::string describe_winner(const StudyTable& table, const Winner& winner) {
  const StudyRow& row = table.rows[*winner.row];
  std::string text =
      fmt::format("{}, with {}{} {}", excerpt(row.name(), 200), row.is_predicted() ? "a predicted " : "",
                  value_text(table.throughput(row)), table.throughput_unit());
  if (const auto speed = row.figure(user_speed))
    text += fmt::format(" and {} for each user", value_text(speed));
  if (table.ranks_by_cost) {
    text += fmt::format(", at the lowest cost: {} a million output tokens",
                        value_text(row.figure({.metric = Metric::cost_per_million_output_tokens})));
  }
  if (winner.rival) {
    text += fmt::format("; {} {}", excerpt(table.rows[*winner.rival].name(), 200),
                        winner.is_close ? "is too close to tell apart" : "is behind, but within the noise");
  }
  return text + '.';
}

std::string workload_name(const Winner& winner) {
  return winner.workload.empty() ? "the rest" : excerpt(winner.workload, 120);
}

// What won: a case where several competed, and otherwise a load.
std::string choice_of(const StudyTable& table, const Winner& winner) {
  StudyRow row = table.rows[*winner.row];
  std::erase_if(row.values, sets_workload);
  std::vector<RunLabel> own_case = row.values;
  std::erase_if(own_case, [](const RunLabel& label) { return sets_load(label.key); });
  const bool had_rivals = std::ranges::any_of(table.rows, [&](const StudyRow& other) {
    return other.workload == row.workload && other.curve != row.curve;
  });
  const std::string name = had_rivals && !own_case.empty() ? describe_values(own_case) : row.name();
  return name.empty() ? "its only point" : excerpt(name, 120);
}

// Workloads do not compete, or the lightest would always win.
Headline headline_of_workloads(const StudyTable& table) {
  std::vector<std::string> choices;
  std::map<std::string, std::vector<std::string>> won;
  std::vector<std::string> unmet;
  for (const Winner& winner : table.winners) {
    if (!winner.row) {
      unmet.push_back(workload_name(winner));
      continue;
    }
    const std::string choice = choice_of(table, winner);
    if (!won.contains(choice)) choices.push_back(choice);
    won[choice].push_back(workload_name(winner));
  }
  constexpr std::size_t most = 4;
  const auto listed = [&](const std::vector<std::string>& names) {
    if (names.size() == table.winners.size()) return fmt::format("each of the {} workloads", names.size());
    return names.size() < most ? fmt::format("{}", fmt::join(names, " and "))
                               : count_of(names.size(), "workload");
  };
  std::vector<std::string> parts;
  parts.reserve(choices.size());
  for (const std::string& choice : choices)
    parts.push_back(fmt::format("{} for {}", choice, listed(won[choice])));
  std::string text = "The best within the targets ";
  text += parts.size() > most ? "depends on the workload" : fmt::format("is {}", fmt::join(parts, "; "));
  const auto doubts =
      std::ranges::count_if(table.winners, [](const Winner& one) { return one.rival.has_value(); });
  if (doubts > 0) text += fmt::format("; for {}, another may be as good", count_of(doubts, "workload"));
  if (!unmet.empty()) text += "; no point meets them for " + listed(unmet);
  return {text + '.', unmet.empty() ? Style::good : Style::warning};
}

std::string describe_standings(const StudyTable& table) {
  std::vector<std::string> parts;
  for (const auto& [standing, words] : {std::pair{Standing::failed, "failed"},
                                        {Standing::invalid, "invalid"},
                                        {Standing::pending, "not yet run"},
                                        {Standing::warning, "with warnings"}}) {
    if (const std::size_t count = table.count(standing); count > 0)
      parts.push_back(fmt::format("{} {}", count, words));
  }
  if (parts.empty()) parts.emplace_back("all valid");
  return fmt::format("{}: {}.", count_of(table.rows.size(), "point"), fmt::join(parts, ", "));
}

Style style_of_standings(const StudyTable& table) {
  if (table.count(Standing::failed) + table.count(Standing::invalid) > 0) return Style::bad;
  return table.count(Standing::valid) == table.rows.size() ? Style::good : Style::warning;
}

void add_faults(std::vector<Screen::Entry>& entries, const StudyTable& table, Standing standing,
                const char* label) {
  constexpr std::size_t most = 3;
  std::vector<std::string> told;
  for (const StudyRow& row : table.rows) {
    if (row.standing != standing || told.size() == most || std::ranges::count(told, row.remark) > 0) continue;
    told.push_back(row.remark);
    const auto others = std::ranges::count(table.rows, row.remark, &StudyRow::remark) - 1;
    entries.push_back({label,
                       fmt::format("{}{}: {}", excerpt(row.name().empty() ? row.folder : row.name(), 120),
                                   others > 0 ? fmt::format(" and {} more", others) : "", row.remark),
                       standing == Standing::warning ? Style::warning : Style::bad});
  }
}

// As when a study is resumed against a server that has since loaded another.
void add_changed_model(std::vector<Screen::Entry>& entries, const StudyTable& table) {
  std::map<std::string, std::string> models;
  for (const StudyRow& row : table.rows) {
    if (row.readings.empty()) continue;
    const std::string& own = row.readings.front().model;
    const std::string& first = models.try_emplace(row.curve, own).first->second;
    if (own == first) continue;
    entries.push_back({"Models",
                       fmt::format("The server had {} at one load, and {} at another.", excerpt(first, 100),
                                   excerpt(own, 100)),
                       Style::bad});
    return;
  }
}

void add_unequal_terms(std::vector<Screen::Entry>& entries, const StudyTable& table) {
  std::set<std::optional<std::int64_t>> counts;
  std::set<std::optional<double>> prices;
  bool lacks_target = false;
  for (const StudyRow& row : table.rows) {
    if (row.readings.empty()) continue;
    counts.insert(row.gpus());
    prices.insert(row.readings.front().hourly_price);
    lacks_target = lacks_target || row.readings.front().targets.size() < table.targets.size();
  }
  const auto warn = [&](const char* label, const char* text) {
    entries.push_back({label, text, Style::warning});
  };
  if (counts.size() > 1 && !table.is_per_gpu)
    warn("GPUs", "Only some points say how many they had, so throughput is in all.");
  if (counts.size() > 1 && prices.size() == 1 && *prices.begin())
    warn("Cost",
         "The points have different numbers of GPUs, but one report.hourly_price, which is for all of them "
         "together.");
  if (lacks_target) warn("Targets", "The points were judged by different ones.");
}

// The ends of URLs, paths and models tell them apart.
std::string end_of(const std::string& text, std::size_t width) {
  if (columns_of(text) <= width) return text;
  std::size_t from = text.size() - std::min(text.size(), 4 * width);
  while (from < text.size() &&
         (is_utf8_continuation(text[from]) || columns_of(text.substr(from)) + 2 > width))
    ++from;
  return ".." + text.substr(from);
}

// The heading and each row's values, in columns that share `room` with a space between them.
std::vector<std::string> key_cells(const StudyTable& table, const std::vector<std::string>& keys,
                                   std::size_t room) {
  std::vector<Row> columns;
  std::vector<std::size_t> widths;
  for (const std::string& key : keys) {
    Row& column = columns.emplace_back(Row{printable(key)});
    for (const StudyRow& row : table.rows) column.push_back(printable(value_at(row, key)));
    widths.push_back(std::min(columns_of(std::ranges::max(column, {}, columns_of)), room));
  }
  while (std::accumulate(widths.begin(), widths.end(), keys.size()) > room + 1 &&
         std::ranges::max(widths) > 4)
    --*std::ranges::max_element(widths);
  std::vector<std::string> cells(table.rows.size() + 1);
  for (std::size_t line = 0; line < cells.size(); ++line) {
    for (std::size_t key = 0; key < keys.size(); ++key)
      cells[line] += fmt::format("{:<{}} ", end_of(columns[key][line], widths[key]), widths[key]);
    cells[line].erase(cells[line].find_last_not_of(' ') + 1);
  }
  return cells;
}

// The keys share the first column, which alone is aligned left.
std::vector<Row> console_rows(const StudyTable& table) {
  const std::vector<std::string> keys = study_keys(table, false);
  const bool shows_load =
      std::ranges::none_of(keys, sets_load) ||
      std::ranges::any_of(table.rows, [](const StudyRow& row) { return row.stage().has_value(); });
  const std::vector<std::string> names = key_cells(table, keys, shows_load ? 24 : 38);
  const char* unit = table.rate.metric == Metric::requests_per_sec ? "req/s" : "tok/s";
  const expr::Figure ttft = tail_figure(table, Metric::ttft);
  std::vector<Row> rows{{"", "", unit, "", "tok/s", "TTFT", ""},
                        {names.front(), "Load", table.is_per_gpu ? "a GPU" : "in all", "+/-", "a user",
                         statistic_name(ttft) + " ms", "Result"}};
  for (const StudyRow& row : table.rows) {
    rows.push_back({names[rows.size() - 1], row.load_text(), value_text(table.throughput(row)),
                    margin_text(table.throughput(row)), value_text(row.figure(user_speed)),
                    time_text(row, ttft), standing_text(row)});
  }
  for (Row& row : rows) {
    if (!shows_load) row.erase(row.begin() + 1);
  }
  return rows;
}

}  // namespace

Headline study_headline(const StudyTable& table) {
  if (table.targets.empty()) return {describe_standings(table), style_of_standings(table)};
  if (!table.meets_targets()) return {"No point meets every target.", Style::bad};
  if (table.winners.size() > 1) return headline_of_workloads(table);
  return {"The best within the targets is " + describe_winner(table, table.winners.front()), Style::good};
}

std::vector<Screen::Entry> study_findings(const StudyTable& table) {
  std::vector<Screen::Entry> entries;
  if (!table.targets.empty())
    entries.push_back({"Points", describe_standings(table), style_of_standings(table)});
  if (const auto predicted = std::ranges::count_if(table.rows, &StudyRow::is_predicted); predicted > 0) {
    entries.push_back(
        {"Predicted",
         fmt::format("{} came from a model, whose own error is not in the intervals.",
                     predicted == std::ssize(table.rows) ? "Every point" : count_of(predicted, "point")),
         Style::warning});
  }
  add_changed_model(entries, table);
  add_faults(entries, table, Standing::failed, "Failed");
  add_faults(entries, table, Standing::invalid, "Invalid");
  add_faults(entries, table, Standing::warning, "Warning");
  add_unequal_terms(entries, table);
  if (table.winners.size() < 2) return entries;
  entries.push_back({"Workloads", "The points have different workloads, and each has its own front."});
  constexpr std::size_t most = 8;
  if (!table.meets_targets()) return entries;
  for (const Winner& winner : table.winners) {
    if (&winner == table.winners.data() + std::min(most, table.winners.size())) {
      entries.push_back(
          {"Best", fmt::format("For the other {}, see study.json.", table.winners.size() - most)});
      break;
    }
    entries.push_back(
        {"Best", fmt::format("For {}: {}", workload_name(winner),
                             winner.row ? describe_winner(table, winner) : "none meets every target.")});
  }
  return entries;
}

std::vector<std::string> study_keys(const StudyTable& table, bool with_settings) {
  std::vector<std::string> keys;
  for (const auto labels : {&StudyRow::values, &StudyRow::settings}) {
    for (const StudyRow& row : table.rows) {
      for (const RunLabel& label : row.*labels) {
        if (std::ranges::count(keys, label.key) == 0) keys.push_back(label.key);
      }
    }
    if (!with_settings) break;
  }
  return keys;
}

std::string value_at(const StudyRow& row, const std::string& key) {
  for (const auto* labels : {&row.values, &row.settings}) {
    if (const auto found = std::ranges::find(*labels, key, &RunLabel::key); found != labels->end())
      return found->value;
  }
  return {};
}

std::string statistic_name(const expr::Figure& figure) {
  return figure.is_mean ? "mean" : fmt::format("p{:g}", figure.percentile);
}

expr::Figure tail_figure(const StudyTable& table, Metric metric) {
  for (const expr::Target& target : table.targets) {
    if (target.figure.metric == metric && target.figure.percentile != 50) return target.figure;
  }
  const expr::Figure usual{.metric = metric, .percentile = 95};
  const auto lacks_it = [&](const StudyRow& row) {
    return row.figure({.metric = metric, .percentile = 99}) && !row.figure(usual);
  };
  return std::ranges::any_of(table.rows, lacks_it) ? expr::Figure{.metric = metric, .percentile = 99} : usual;
}

std::string standing_text(const StudyRow& row) {
  if (row.standing > Standing::warning) return std::string{name_of(row.standing)};
  if (!row.competes) return "overloaded";
  if (!row.meets_targets) return row.on_front ? "front" : "-";
  return fmt::format("{}{}", row.on_front ? "front, " : "", *row.meets_targets ? "meets" : "misses");
}

std::string margin_text(const std::optional<metrics::Estimate>& estimate) {
  const std::optional<double> error = estimate ? estimate->relative_error() : std::nullopt;
  return error ? fmt::format("{:.{}f}%", 100 * *error, *error < 0.1 ? 1 : 0) : "-";
}

std::string value_text(const std::optional<metrics::Estimate>& estimate, double scale) {
  return estimate ? rounded(estimate->value * scale) : "-";
}

std::string time_text(const StudyRow& row, const expr::Figure& figure) {
  const auto is_thin = [&](const Reading& one) { return metrics::is_thin(figure.percentile, one.successes); };
  const bool is_marked = row.figure(figure) && !figure.is_mean && std::ranges::any_of(row.readings, is_thin);
  return (is_marked ? "~" : "") + value_text(row.figure(figure), in_ms);
}

std::string study_text(const StudyTable& table, const std::string& folder, bool colour, bool in_full) {
  Screen screen{colour};
  const Headline headline = study_headline(table);
  screen.set_need(Screen::Need::vital);
  screen.entry("Result", headline.text, headline.style);
  screen.set_need(Screen::Need::usual);
  std::string_view last;
  const std::vector<Screen::Entry> findings = study_findings(table);
  for (const auto& [label, text, style] : findings)
    screen.entry(label == std::exchange(last, label) ? "" : label, text, style);
  screen.blank_line();
  screen.table(console_rows(table), 2);
  screen.blank_line();
  screen.set_need(Screen::Need::vital);
  screen.entry("Saved in", folder + ": report.html, study.csv, study.json");
  return in_full ? screen.narrow_text() : screen.one_screen(screen_height, "--full prints the rest");
}

}  // namespace inferometer::report
