#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/headline.hpp"
#include "report/studies/table.hpp"

// A study in words, for the console and the page.
namespace inferometer::report {

// With targets, it names the best point.
Headline study_headline(const StudyTable& table);

// The best point of each workload, and what is wrong with any.
std::vector<Screen::Entry> study_findings(const StudyTable& table);

// Those of the rows' `values`, and then those of their `settings` if asked for.
std::vector<std::string> study_keys(const StudyTable& table, bool with_settings);
std::string value_at(const StudyRow& row, const std::string& key);

// What a target names, or else the p95, or the p99 of a file that has no p95.
expr::Figure tail_figure(const StudyTable& table, Metric metric);
std::string statistic_name(const expr::Figure& figure);  // "p95" or "mean".

// Such as "front, meets" or "invalid".
std::string standing_text(const StudyRow& row);

// Half the width of its interval, such as "3.1%".
std::string margin_text(const std::optional<metrics::Estimate>& estimate);
std::string value_text(const std::optional<metrics::Estimate>& estimate, double scale = 1);

// In milliseconds. "~" marks too few samples.
std::string time_text(const StudyRow& row, const expr::Figure& figure);

std::string study_text(const StudyTable& table, const std::string& folder, bool colour, bool in_full);

}  // namespace inferometer::report
