#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "model/request.hpp"

namespace inferometer {

// Each row counts up through the vocabulary from a random id.
struct RandomRowsPlan {
  std::uint64_t count = 0;
  std::int64_t shortest = 0, longest = 0;  // In tokens.
  Seed seed = 0;
};

// A dataset of mlcommons/endpoints. It is held whole, as its order needs any row at any time.
struct IndexedDataPlan {
  std::string name;
  std::string path;
  std::string format;                                // Such as "csv". Empty: by the file's name and content.
  std::map<std::string, std::string> parser;         // For a column's role, its name in the file.
  std::optional<RandomRowsPlan> random;              // In place of the file.
  std::shared_ptr<const std::vector<Request>> rows;  // Null until the file has been read.

  std::int64_t max_tokens = 0;
  std::optional<Seed> order_seed;  // Absent: in the file's order.
  // For the audit's measured requests.
  std::optional<Seed> salt_seed;
  std::optional<std::uint64_t> only_row;  // With one salt for all.

  std::uint64_t size() const { return random ? random->count : rows->size(); }
};

}  // namespace inferometer
