#pragma once

#include <array>
#include <cstdint>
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
};

}  // namespace inferometer
