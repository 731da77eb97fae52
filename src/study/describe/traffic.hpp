#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/plan.hpp"

// What a trace or a dataset would ask of a server, read as a run reads it.
namespace inferometer::study {

enum class FileKind : std::uint8_t { timed, lengths, dataset };

FileKind kind_of_file(const std::string& file);

struct Traffic {
  struct Row {
    double input = 0, output = 0;
    double reusable = 0;  // The share of `input` that an earlier request starts with too.
  };

  struct Arrivals {
    double seconds = 0, rate = 0;
    double gap_variation = 0;  // The gaps' deviation over their mean: 1 for Poisson.
    std::uint64_t busiest_second = 0;
    std::optional<double> busiest_minute;  // In requests a second. Absent in less than two minutes.

    double burstiness() const;  // As `load.burstiness` takes it.
  };

  std::vector<Row> rows;
  std::optional<Arrivals> arrivals;  // Absent without times, or if they are all the same.
  bool shows_prefixes = false;       // It has text, or hashes of it.
  bool is_approximate = false;       // Its text was counted with a stand-in for the model's tokenizer.
  bool is_chat = false;
  std::uint64_t unknown_outputs = 0;  // Rows whose output length is only a limit.
  std::map<std::string, std::uint64_t> models, routes, tenants;

  double reusable_share() const;  // Of all prompt tokens.
};

// One pass over the plan's data. Sends nothing.
Traffic read_traffic(Plan plan);

Traffic::Arrivals arrivals_of(
    const std::vector<double>& seconds);  // At least two, rising, and not all equal.

}  // namespace inferometer::study
