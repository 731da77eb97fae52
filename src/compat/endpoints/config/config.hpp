#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "base/names.hpp"
#include "compat/endpoints/config/variables.hpp"
#include "config/config.hpp"

// The configs and flags of mlcommons/endpoints.
namespace inferometer::compat::endpoints {

using namespace config;  // Its blocks are declared as ours are.

constexpr std::string_view tool_name = "endpoints";

// Which phases run.
enum class Mode : std::uint8_t { perf, acc, both };
constexpr auto names_of(Mode /*tag*/) { return name_list("perf", "acc", "both"); }

struct Sources {
  std::optional<Document> file;
  Node flags;  // The keys that flags set, which override the file's.
  std::optional<Mode> mode;
  bool needs_datasets = true;
  Variables variables;
  WallTime now;  // With the next, names the folder for reports if no key does.
  std::filesystem::path temp_folder;
};

// The output-caching audit.
struct Audit {
  std::uint64_t distinct = 0, repeats = 0;  // Requests.
  std::uint64_t row = 0;
  double threshold = 0;
  bool only = false;
};

struct Config {
  Plan plan;      // Without the rows, and so without the counts that follow from them.
  Node settings;  // Checked, with defaults filled in and secrets left out.
  Mode mode = Mode::perf;
  std::optional<Audit> audit;
};

const Setting& schema();

// Reads no file and no network. Throws all errors at once, and leaves warnings and notes in `findings`.
Config load(const Sources& sources, Findings& findings);

// Once the performance dataset is known to have `rows`: sets how many requests each phase sends, and how
// many an offline run has in flight if it can open `sockets` connections.
void settle_counts(Config& config, std::uint64_t rows, std::int64_t sockets);

// A config that repeats the run.
std::string saved_yaml(Node settings);

}  // namespace inferometer::compat::endpoints
