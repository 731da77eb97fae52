#include "study/contenders.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/compare/result_files.hpp"
#include "report/studies/index.hpp"
#include "study/compared_run.hpp"
#include "study/gather.hpp"

namespace inferometer::study {
namespace {

class ContenderReader {
 public:
  report::Contender contender;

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
    } else if (const std::vector<std::string> runs = runs_within(path); !runs.empty()) {
      // A point's folder may also hold a run that failed or was stopped, which is then invalid.
      for (const std::string& run : runs) add_run({}, run);
    } else if (!add_several_results(path)) {
      add_run({}, path);
    }
  }

 private:
  report::ComparedPoint& point_at(const std::vector<RunLabel>& values) {
    std::vector<report::ComparedPoint>& points = contender.points;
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
      if (has_repeats || last_of_point[results[i].point()] == i)
        point_at(values_of(results[i], results)).runs.push_back(results[i].side);
    }
    return true;
  }

  // Those in which it differs from another of its file or folder.
  static std::vector<RunLabel> values_of(const report::FileResult& result,
                                         std::span<const report::FileResult> all) {
    const auto facts_of = [](const report::FileResult& one) {
      std::map<std::string, std::string> facts = one.settings;
      if (!one.label.empty()) facts["label"] = one.label;
      if (one.concurrency) facts["concurrency"] = fmt::format("{:g}", *one.concurrency);
      if (one.rate) facts["rate"] = fmt::format("{:g}", *one.rate);
      return facts;
    };
    std::vector<RunLabel> values;
    for (const auto& fact : facts_of(result)) {
      const auto differs = [&](const report::FileResult& other) {
        return facts_of(other)[fact.first] != fact.second;
      };
      if (std::ranges::any_of(all, differs)) values.push_back({fact.first, fact.second});
    }
    return values;
  }

  std::set<std::filesystem::path> seen_;
};

}  // namespace

report::Contender read_contender(const std::vector<std::string>& paths) {
  ContenderReader reader;
  for (const std::string& path : paths) reader.add(path);
  reader.contender.name = paths.size() <= 3 ? fmt::format("{}", fmt::join(paths, ", "))
                                            : fmt::format("{} and {} more", paths.front(), paths.size() - 1);
  return std::move(reader.contender);
}

}  // namespace inferometer::study
