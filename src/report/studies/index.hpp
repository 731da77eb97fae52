#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.hpp"
#include "base/random.hpp"
#include "json/writer.hpp"
#include "model/plan/report.hpp"

// What a study's folder holds, as study.json lists it. None of it is secret.
namespace inferometer::report {

constexpr std::string_view study_file = "study.json";
constexpr std::string_view study_csv_file = "study.csv";
constexpr std::string_view case_key = "case";

enum class RunState : std::uint8_t { pending, finished, failed };
constexpr auto names_of(RunState /*tag*/) { return name_list("pending", "finished", "failed"); }

struct StudyRun {
  RunState state = RunState::pending;  // An invalid run has finished too.
  std::string problem;                 // Why it failed.
};

struct StudyPoint {
  std::vector<RunLabel> values;    // Its case and its place in the grid, which tell it from the others.
  std::vector<RunLabel> settings;  // What its case sets.
  std::string folder;              // A name in the study's folder.
  std::string fingerprint;         // Of all that decides its results.
  std::vector<StudyRun> runs;      // One for each repeat.

  // Within the study's folder. `repeat` is from 0.
  std::filesystem::path run_folder(std::size_t repeat) const;
};

struct StudyIndex {
  Seed seed = 0;  // Of the first repeat, where the config has none.
  std::string title;
  std::vector<StudyPoint> points;  // None where `report` summed up runs that are elsewhere.
};

// "tuned, concurrency=4": a case goes by its name alone.
std::string describe_values(std::span<const RunLabel> values);

bool is_study(const std::filesystem::path& folder);
bool is_study_with_runs(const std::filesystem::path& folder);  // Throws Error.

// The members of study.json that the other two read. The first throws an Error that names no file.
void write_study_index(json::Writer& json, const StudyIndex& index);
StudyIndex parse_study_index(std::string_view text);
// A run whose folder or run.json has been removed is pending again. Never without points.
StudyIndex read_study_index(const std::filesystem::path& folder);

// Point by point, and invalid ones too.
std::vector<std::filesystem::path> finished_runs(const std::filesystem::path& folder);

void write_labels(json::Writer& json, std::string_view key, std::span<const RunLabel> labels);

}  // namespace inferometer::report
