#include "study/contenders.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/compare/result_files.hpp"
#include "report/studies/index.hpp"
#include "study/compared_run.hpp"
#include "study/gather.hpp"

namespace inferometer::study {
namespace {

std::map<std::string, std::string> facts_of(const report::FileResult& one) {
  std::map<std::string, std::string> facts = one.settings;
  if (!one.label.empty()) facts["label"] = one.label;
  if (one.concurrency) facts["concurrency"] = fmt::format("{:g}", *one.concurrency);
  if (one.rate) facts["rate"] = fmt::format("{:g}", *one.rate);
  return facts;
}

class ContenderReader {
 public:
  // `varied` gathers the facts in which the results of one file or folder differ, on either side.
  ContenderReader(const std::vector<std::string>& paths, std::set<std::string>& varied) : varied_{varied} {
    for (const std::string& path : paths) add(path);
    contender_.name = paths.size() <= 3 ? fmt::format("{}", fmt::join(paths, ", "))
                                        : fmt::format("{} and {} more", paths.front(), paths.size() - 1);
  }

  // Once both sides are read.
  report::Contender finish() {
    for (const report::FileResult& result : results_) {
      std::vector<RunLabel> values;
      for (const auto& [key, value] : facts_of(result)) {
        if (varied_.contains(key)) values.push_back({key, value});
      }
      point_at(values).runs.push_back(result.side);
    }
    return std::move(contender_);
  }

 private:
  void add(const std::string& path) {
    std::error_code ignored;
    const bool exists = std::filesystem::exists(path, ignored);
    for (std::size_t colon = 0; !exists && (colon = path.find(':', colon + 1)) != npos;) {
      if (!report::is_study(path.substr(0, colon))) continue;
      add_study(path.substr(0, colon), path.substr(colon + 1));
      return;
    }
    if (report::is_study(path)) {
      add_study(path, std::nullopt);
      return;
    }
    // These come first, as a stand-in for another tool leaves a run's folder beside each result.
    if (add_several_results(path)) return;
    // A point's folder may also hold a run that failed or was stopped, which is then invalid.
    const std::vector<std::string> runs = runs_within(path);
    for (const std::string& run : runs.empty() ? std::vector{path} : runs) add_run({}, run);
  }

  report::ComparedPoint& point_at(const std::vector<RunLabel>& values) {
    std::vector<report::ComparedPoint>& points = contender_.points;
    const auto known = std::ranges::find_if(points, [&](const report::ComparedPoint& one) {
      return std::ranges::is_permutation(one.values, values);
    });
    return known != points.end() ? *known : points.emplace_back(report::ComparedPoint{values});
  }

  // It would make the runs seem to agree.
  void refuse_second_use(const std::string& path) {
    std::error_code ignored;
    if (!seen_.insert(std::filesystem::canonical(path, ignored)).second)
      throw UsageError{fmt::format("{} is named twice on one side", path)};
  }

  void add_run(const std::vector<RunLabel>& values, const std::string& path) {
    std::vector<report::Side>& runs = point_at(values).runs;
    report::Side& run = runs.emplace_back(read_compared_run(path));
    refuse_second_use(path);
    if (runs.size() == 1) return;
    // Only a first run's single requests are ever used.
    run.whole.attempts = nullptr;
    for (metrics::Results& stage : run.stages) stage.attempts = nullptr;
  }

  void add_study(const std::filesystem::path& folder, const std::optional<std::string>& part) {
    const auto is_named = [&](const RunLabel& label) {
      return (label.key == report::case_key && label.value == part) || label.key + '=' + label.value == part;
    };
    bool has_any = false;
    for (report::StudyPoint& point : report::read_study_index(folder).points) {
      if (part && std::erase_if(point.values, is_named) == 0) continue;
      has_any = true;
      for (std::size_t repeat = 0; repeat < point.runs.size(); ++repeat) {
        const report::RunState state = point.runs[repeat].state;
        if (state == report::RunState::finished) {
          add_run(point.values, folder / point.run_folder(repeat));
        } else {
          point_at(point.values).fault =
              state == report::RunState::failed ? "has a failed run" : "is unfinished";
        }
      }
    }
    if (!has_any) {
      throw Error{Diagnostic{folder, 0, fmt::format("has no point with \"{}\"", excerpt(*part, 100)),
                             "name a case, or KEY=VALUE as study.csv has them"}};
    }
  }

  // Such as a sweep's. A folder of lifecycle files is one run, with stages.
  bool add_several_results(const std::filesystem::path& path) {
    std::error_code ignored;
    if (!report::is_foreign(path)) return false;
    const auto is_lifecycle_file = [](const std::string& name) {
      return name.ends_with("_lifecycle_metrics.json");
    };
    if (is_lifecycle_file(path) || (std::filesystem::is_directory(path, ignored) &&
                                    std::ranges::any_of(report::names_in(path), is_lifecycle_file)))
      return false;
    const std::vector<report::FileResult> results = report::read_results(path);
    refuse_second_use(path);
    std::map<std::string, std::size_t> last_of_point;
    for (std::size_t i = 0; i < results.size(); ++i) last_of_point[results[i].point()] = i;
    // Of the results that were appended to one file, the earlier ones may be of another version.
    const bool has_repeats = std::filesystem::is_directory(path, ignored);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (has_repeats || last_of_point[results[i].point()] == i) results_.push_back(results[i]);
      note_differences(results.front(), results[i]);
      note_differences(results[i], results.front());
    }
    return true;
  }

  void note_differences(const report::FileResult& one, const report::FileResult& other) {
    std::map<std::string, std::string> others = facts_of(other);
    for (const auto& [key, value] : facts_of(one)) {
      if (others[key] != value) varied_.insert(key);
    }
  }

  std::set<std::string>& varied_;
  report::Contender contender_;
  std::vector<report::FileResult> results_;
  std::set<std::filesystem::path> seen_;
};

}  // namespace

std::pair<report::Contender, report::Contender> read_contenders(const std::vector<std::string>& base,
                                                                const std::vector<std::string>& next) {
  std::set<std::string> varied;
  ContenderReader before{base, varied};
  ContenderReader after{next, varied};
  return {before.finish(), after.finish()};
}

}  // namespace inferometer::study
