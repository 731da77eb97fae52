#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "base/names.hpp"
#include "model/plan/media.hpp"

namespace inferometer {

// What a dataset's column can hold.
enum class DataColumn : std::uint8_t {
  prompt,
  system,
  messages,
  input_tokens,
  output_tokens,
  reply,
  images,
  context
};
constexpr auto names_of(DataColumn /*tag*/) {
  return name_list("prompt", "system", "messages", "input_tokens", "output_tokens", "reply", "images",
                   "context");
}

// The file's own name for each DataColumn. Empty: it is detected.
using DataColumnNames = std::array<std::string, names_of(DataColumn{}).size()>;

enum class BadRows : std::uint8_t { error, skip };
constexpr auto names_of(BadRows /*tag*/) { return name_list("error", "skip"); }

struct VisionArenaPlan {
  std::string hub_name, split, files;
  std::uint64_t rows = 1000;
  std::uint64_t images_per_request = 1;
  InsertionPoint insertion_point;
};

// For the data types that read their prompts from files.
struct DatasetPlan {
  std::string path;  // Empty: the type's own dataset on the hub.
  DataColumnNames columns;
  bool shuffle = false;
  BadRows bad_rows = BadRows::error;
  VisionArenaPlan visionarena;
  std::string subset, split;  // Of a dataset on the hub.
  std::string transform;      // JMESPath that makes a row of each of the file's, or leaves it out.
  bool preload = false;       // All rows are held, and their first shuffle is Python's.
  bool resize = false;        // Prompts are repeated or cut to drawn lengths, and replies have drawn ones.
  std::optional<std::int64_t> max_total_tokens;  // A row whose prompt and reply have more is left out.
};

}  // namespace inferometer
