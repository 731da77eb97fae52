#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "compat/endpoints/presets/presets.hpp"
#include "model/plan/data.hpp"
#include "model/plan/server.hpp"
#include "model/request.hpp"

namespace inferometer::compat::endpoints {

// Each row counts up through the vocabulary from a random id.
struct RandomRowsPlan {
  std::uint64_t count = 0;
  std::int64_t shortest = 0, longest = 0;  // In tokens.
  Seed seed = 0;
};

// A dataset of mlcommons/endpoints. It is held whole, as its order needs any row at any time.
struct IndexedDataPlan final : FrontEndData {
  std::string name;
  std::string path;
  std::string format;                                // Such as "csv". Empty: by the file's name and content.
  std::map<std::string, std::string> parser;         // For a column's role, its name in the file.
  std::optional<RandomRowsPlan> random;              // In place of the file.
  std::optional<PresetPlan> preset;                  // The same.
  std::shared_ptr<const std::vector<Request>> rows;  // Null until the file has been read.

  std::int64_t max_tokens = 0;
  std::optional<Seed> order_seed;  // Absent: in the file's order.
  // For the audit's measured requests.
  std::optional<Seed> salt_seed;
  std::optional<std::uint64_t> only_row;  // With one salt for all.

  std::uint64_t size() const { return random ? random->count : rows->size(); }

  workload::SourceRow makers() const override;
  std::optional<std::uint64_t> row_count() const override { return size(); }
  bool salts_its_warmup() const override { return true; }
};

// Null for conversations, and where there is no dataset.
inline const IndexedDataPlan* indexed_of(const DataPlan& data) {
  return dynamic_cast<const IndexedDataPlan*>(data.front_end.get());
}

// Every row of the plan's file, by mlcommons/endpoints' rules on columns. A row has token ids if the file
// gives them and `api` takes them, and otherwise messages. Throws Error at the first row that cannot be sent.
// With `scored`, each row has its truth.
std::vector<Request> read_indexed_rows(const IndexedDataPlan& plan, ApiType api,
                                       const AccuracyDataset* scored = nullptr);

}  // namespace inferometer::compat::endpoints
