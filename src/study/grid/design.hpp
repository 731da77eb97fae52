#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "config/study.hpp"
#include "report/studies/index.hpp"
#include "report/studies/reading.hpp"
#include "study/search.hpp"

// A study's points, checked and ready to run. Nothing here writes a file or asks a server.
namespace inferometer::study {

struct Recipe {
  std::vector<std::pair<config::VariedKey, std::string>> settings;
  std::vector<std::string> command;  // Empty if its server is there already.
  std::optional<Duration> length;    // Absent if the replies decide it.
  bool has_seed = false;
};

struct Design {
  config::Sources sources;
  std::filesystem::path folder;
  bool must_be_new = false;  // The folder is named for the time, so a study found there is not one to resume.
  std::optional<SearchSettings> search;
  report::StudyIndex index;     // All its runs are pending.
  std::vector<Recipe> recipes;  // One for each point of the index.
  std::vector<std::string> secrets;
  std::vector<std::vector<report::Reading>> earlier;  // For each point, of the runs that `resume` takes over.

  std::size_t repeats() const { return index.points.front().runs.size(); }
  Plan plan_of(std::size_t point, std::size_t repeat) const;
};

// Checks each point's config, and logs the warnings. Throws Error.
Design design_study(config::Sources sources, const config::Study& study);

// The points in the order of one round. Those that share a server's command follow each other, and every
// second round goes backwards, so that a steady drift favours none.
std::vector<std::size_t> order_of_round(const std::vector<Recipe>& recipes, std::size_t round);

// "003-tuned_concurrency=4", in characters that need no quotes anywhere.
std::string folder_name(std::size_t number, std::span<const RunLabel> values);

}  // namespace inferometer::study
