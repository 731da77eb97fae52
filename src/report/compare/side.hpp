#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.hpp"
#include "metrics/change.hpp"
#include "report/run_folder.hpp"

namespace inferometer::report {

// One of the two runs that are compared.
struct Side {
  std::string name;  // As the user gave it.
  metrics::Results whole;
  std::vector<metrics::Results> stages;  // Empty if they are not known.
  metrics::Scores scores;
  // What should be equal in a fair comparison, such as the "model", as far as it is known.
  std::map<std::string, std::string> facts;
  std::vector<std::string> doubts;      // Each continues a sentence about the run.
  std::vector<std::string> invalid_by;  // The codes of its verdict, if that is invalid.
  std::optional<Seed> seed;
  bool is_predicted = false;

  void mark_predicted() {
    is_predicted = true;
    doubts.emplace_back("was predicted, not measured");
  }
};

// "8 in flight" or "2.5 req/s", in the same words for every tool.
std::string load_fact(std::optional<double> concurrency, std::optional<double> rate);

[[noreturn]] void refuse_search(const RunFolder& run);

// From its records. Throws if they cannot be read, or are a search's.
Side side_of_run(const RunFolder& run);

// These two take a file's text, do no I/O, and throw an Error that names no file.
// A lifecycle file, inference-perf's or ours, or the result of `vllm bench serve`.
Side parse_result_file(std::string_view json);

// inference-perf's per-request file, in order of start.
std::vector<metrics::Attempt> parse_per_request_file(std::string_view json);

}  // namespace inferometer::report
