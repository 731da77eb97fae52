#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/findings.hpp"
#include "config/flags.hpp"
#include "config/node.hpp"
#include "config/setting.hpp"
#include "model/plan.hpp"

namespace inferometer::config {

struct Document {
  std::string name, bytes;
};

// A key among the arguments would show in the list of processes.
inline constexpr const char* api_key_variable = "INFEROMETER_API_KEY";

struct Sources {
  std::vector<Document> documents;  // Each overrides those before it.
  std::string api_key;              // From that variable. It overrides the documents.
  std::vector<Flag> flags;          // These override both.
  bool refuse_unknown_keys = false;
  WallTime now;                                   // Gives the default seed and the timestamp in a path.
  void (*check_document)(const Node&) = nullptr;  // May refuse one as it was written.
  std::vector<Flag> inner_keys;                   // Such as --load.stages[0].rate, which a study may vary.
  bool is_of_study = false;                       // Otherwise a section `study` is refused.
};

struct Config {
  Plan plan;
  Node settings;  // Checked, with defaults filled in and secrets left out.
};

// inference-perf's settings, and ours.
const Setting& schema();

// Reads no file and no network. Throws all errors at once, and leaves warnings and notes in `findings`.
Config load(const Sources& sources, Findings& findings);

// A config that repeats the run, with the seed and the model of `resolved`.
std::string saved_yaml(Node settings, const Plan& resolved);

// Its plan, which can save such a config.
Plan plan_of(Config loaded, bool strict);

}  // namespace inferometer::config
