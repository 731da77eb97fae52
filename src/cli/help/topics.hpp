#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/help/page.hpp"
#include "flags/usage.hpp"
#include "metrics/validity_checks.hpp"
#include "model/metrics.hpp"

// What `help` and the man page say, from the tables that the program itself goes by.
namespace inferometer::cli {

struct Topic {
  std::string_view name, summary;
  void (*write)(Page&);
};

std::span<const Topic> topics();

void write_metric_rows(Page& page, std::span<const MetricRow> rows);
void write_verdict_code(Page& page, const metrics::Check& check);

// Each row has a name and its meaning.
std::vector<Page::Cells> exit_codes();
std::vector<Page::Cells> environment_variables();

// Of every command and subcommand, by name.
std::vector<std::pair<std::string, flags::Usage>> command_usages();

}  // namespace inferometer::cli
