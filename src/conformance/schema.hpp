#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "conformance/checker.hpp"

namespace inferometer::conformance {

// A JSON Schema of any draft from 4 to 2020-12. All numbers given to it must be stored as doubles.
class Schema {
 public:
  Schema(const nlohmann::json& document, std::vector<Gap>& gaps);
  ~Schema();

  Judgement judge(const nlohmann::json& value);
  // By the top level's `type` alone.
  bool may_start_with(char first) const;

 private:
  struct Compiled;
  std::unique_ptr<Compiled> compiled_;
  std::string first_characters_;  // Empty for any.
};

}  // namespace inferometer::conformance
