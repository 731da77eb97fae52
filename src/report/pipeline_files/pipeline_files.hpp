#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "json/value.hpp"
#include "model/run_info.hpp"
#include "report/sections.hpp"

// inference-perf's files for the pipelines that run it, such as llm-d-benchmark.
namespace inferometer::report {

std::string partial_report_file(std::uint32_t stage);

// A stage's part of llm-d's benchmark report, version 0.2.1.
std::string partial_report_yaml(const RunInfo& info, const Section& stage);

// Checks that the figures of lifecycle files agree, within each file and between them.
class Validation {
 public:
  void add_summary(const std::string& file, const json::Value& content);
  void add_stage(const std::string& file, const json::Value& content);

  // `planned_stages` is 0 if the stages were to have no files.
  std::string json(std::size_t planned_stages) const;

 private:
  struct Finding {
    std::string check, message;
    bool is_error = true;
  };
  struct Counts {
    double sent = 0, succeeded = 0, failed = 0;
    bool operator==(const Counts&) const = default;
  };

  Counts check_file(const std::string& file, const std::string& scope, const json::Value& content);
  static void check_spreads(const json::Value& block, const std::string& path, const std::string& check,
                            std::vector<Finding>& findings);

  std::vector<std::pair<std::string, std::vector<Finding>>> files_;
  std::optional<Counts> summary_;
  Counts of_stages_;
  std::size_t stages_ = 0;
};

}  // namespace inferometer::report
