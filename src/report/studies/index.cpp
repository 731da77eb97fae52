#include "report/studies/index.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "json/value.hpp"
#include "report/figures_json.hpp"
#include "report/run_folder.hpp"

namespace inferometer::report {
namespace {

constexpr int study_format_version = 1;

[[noreturn]] void refuse_index(std::string_view problem) {
  throw Error{fmt::format("is not a study's index: {}", problem), "restore it, or use another folder"};
}

std::vector<RunLabel> read_labels(const json::Value& object) {
  std::vector<RunLabel> labels;
  labels.reserve(object.children.size());
  for (const json::Value& member : object.children) labels.push_back({member.key, member.text});
  return labels;
}

StudyPoint read_point(const json::Value& json) {
  StudyPoint point{read_labels(json["values"]), read_labels(json["settings"]), json["folder"].text,
                   json["fingerprint"].text};
  // Runs are written there.
  if (point.folder.empty() || point.folder.starts_with('.') || point.folder.find('/') != npos)
    refuse_index("a point's folder is not a plain name");
  for (const json::Value& run : json["runs"].children) {
    const auto state = from_name<RunState>(run["state"].text);
    if (!state) refuse_index("a run has no known state");
    point.runs.push_back({*state, run["problem"].text});
  }
  return point;
}

StudyIndex stored_index(const std::filesystem::path& folder) try {
  return parse_study_index(read_file(folder / study_file, std::size_t{1} << 29U));
} catch (const Error& error) {
  Diagnostic diagnostic = error.diagnostics().front();
  diagnostic.file = folder / study_file;
  throw Error{diagnostic};
}

bool holds_run(const std::filesystem::path& folder) try {
  return !find_runs(folder).empty();
} catch (const Error&) {
  return false;
}

}  // namespace

std::filesystem::path StudyPoint::run_folder(std::size_t repeat) const {
  return fmt::format("{}/repeat-{}", folder, repeat + 1);
}

std::string describe_values(std::span<const RunLabel> values) {
  std::string text;
  for (const auto& [key, value] : values)
    text += fmt::format("{}{}{}", text.empty() ? "" : ", ", key == case_key ? "" : key + '=', value);
  return text;
}

bool is_study(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(folder / study_file, ignored);
}

void write_labels(json::Writer& json, std::string_view key, std::span<const RunLabel> labels) {
  json.key(key).object([&] {
    for (const RunLabel& label : labels) json.field(label.key, label.value);
  });
}

void write_study_index(json::Writer& json, const StudyIndex& index) {
  json.field("format_version", study_format_version);
  json.field("title", index.title);
  json.field("seed", index.seed);
  write_objects(json, "plan", index.points, [&](const StudyPoint& point) {
    write_labels(json, "values", point.values);
    write_labels(json, "settings", point.settings);
    json.field("folder", point.folder);
    json.field("fingerprint", point.fingerprint);
    write_objects(json, "runs", point.runs, [&](const StudyRun& run) {
      json.field("state", name_of(run.state));
      if (!run.problem.empty()) json.field("problem", run.problem);
    });
  });
}

StudyIndex parse_study_index(std::string_view text) try {
  const json::Value root = json::parse(text, {.max_values = 20'000'000, .as_written = true});
  const auto version = root["format_version"].integer();
  if (version > study_format_version)
    throw Error{fmt::format("has format version {}", *version), "a newer inferometer can read it"};
  if (!version || !root["plan"].is_list()) refuse_index("it lacks its version or its plan");
  StudyIndex index{.seed = static_cast<Seed>(root["seed"].integer().value_or(0)),
                   .title = root["title"].text};
  for (const json::Value& point : root["plan"].children) index.points.push_back(read_point(point));
  return index;
} catch (const json::Malformed& error) {
  refuse_index(error.what());
}

bool is_study_with_runs(const std::filesystem::path& folder) {
  return is_study(folder) && !stored_index(folder).points.empty();
}

StudyIndex read_study_index(const std::filesystem::path& folder) {
  StudyIndex index = stored_index(folder);
  if (index.points.empty())
    throw Error{
        Diagnostic{folder / study_file, 0, "only sums up runs that are elsewhere", "name those runs"}};
  for (StudyPoint& point : index.points) {
    for (std::size_t repeat = 0; repeat < point.runs.size(); ++repeat) {
      if (point.runs[repeat].state == RunState::finished && !holds_run(folder / point.run_folder(repeat)))
        point.runs[repeat] = {};
    }
  }
  return index;
}

std::vector<std::filesystem::path> finished_runs(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> runs;
  for (const StudyPoint& point : read_study_index(folder).points) {
    for (std::size_t repeat = 0; repeat < point.runs.size(); ++repeat) {
      if (point.runs[repeat].state == RunState::finished) runs.push_back(folder / point.run_folder(repeat));
    }
  }
  return runs;
}

}  // namespace inferometer::report
