#include "study/gather.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <iterator>
#include <map>
#include <set>
#include <tuple>

#include "base/error.hpp"
#include "report/studies/files.hpp"
#include "study/grid/resume.hpp"

namespace inferometer::study {
namespace {

namespace fs = std::filesystem;
using report::Reading;

constexpr std::size_t most_overlaid = 10;  // As many as there are colours.

std::string last_parts(const fs::path& source, std::size_t count) {
  const fs::path path = fs::absolute(source).lexically_normal();
  std::vector<std::string> parts{path.begin(), path.end()};
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "/"; });
  std::string name;
  for (std::size_t i = parts.size() - std::min(count, parts.size()); i < parts.size(); ++i)
    name += (name.empty() ? "" : "/") + parts[i];
  return name;
}

// As little of each path as tells them apart: a page that is shared should not show a home folder.
std::vector<std::string> short_names(const std::vector<fs::path>& sources) {
  constexpr std::size_t deepest = 64;
  for (std::size_t count = 1; count <= deepest; ++count) {
    std::vector<std::string> names(sources.size());
    std::ranges::transform(sources, names.begin(),
                           [&](const fs::path& one) { return last_parts(one, count); });
    if (std::set(names.begin(), names.end()).size() == names.size()) return names;
  }
  throw UsageError{"the same run is named twice"};
}

// A result that is no part of a study, so that only its facts tell where it belongs.
struct Loose {
  std::string name;
  std::map<std::string, std::string> setup;  // All but its load.
  std::vector<Reading> readings;
};

Loose loose_run(std::string name, const report::StoredRun& run) {
  const RunInfo& info = run.info;
  Loose loose{std::move(name),
              {{"tool", info.prediction ? "predicted" : "inferometer"},
               {"model", info.model},
               {"title", info.report.title},
               {"workload", info.workload}},
              report::readings_of(info, run.sections)};
  if (info.server_type != ServerType::sim) loose.setup["url"] = info.url;
  if (info.report.gpus) loose.setup["gpus"] = std::to_string(*info.report.gpus);
  for (const auto& [key, value] : info.report.run_labels) {
    if (!report::sets_load(key)) loose.setup[key] = value;
  }
  if (loose.readings.size() > 1) loose.setup["run"] = loose.name;
  return loose;
}

void add_file_results(std::vector<Loose>& all, const fs::path& path, const std::string& name,
                      const ReportPlan& asked) {
  std::map<std::string, std::size_t> places;
  for (const report::FileResult& result : report::read_results(path)) {
    const auto [place, is_new] = places.try_emplace(result.point(), all.size());
    if (is_new) {
      Loose& loose = all.emplace_back(Loose{name, result.settings});
      loose.setup["label"] = result.label;
      if (result.rate && result.concurrency) loose.setup["cap"] = fmt::format("{:g}", *result.concurrency);
      for (const char* fact : {"tool", "model"})
        loose.setup[fact] = result.side.facts.contains(fact) ? result.side.facts.at(fact) : "";
      if (result.side.is_predicted) loose.setup["tool"] = "predicted";
    }
    all[place->second].readings.push_back(report::reading_of(result, asked));
  }
}

// Other tools do not name their workloads, so results with about the same lengths are taken to share one.
void name_workloads_by_lengths(std::vector<Loose>& all) {
  using Lengths = std::pair<double, double>;
  std::vector<Lengths> known;
  for (Loose& loose : all) {
    const auto mean = [&](Metric metric) {
      return report::find_estimate(loose.readings.front().figures, {.metric = metric, .is_mean = true})
          .value_or(metrics::Estimate{})
          .value;
    };
    const Lengths own{mean(Metric::prompt_tokens), mean(Metric::output_tokens)};
    const auto is_near = [](double one, double other) {
      return std::abs(one - other) <= 0.2 * std::max(one, other);
    };
    auto near = std::ranges::find_if(known, [&](const Lengths& other) {
      return is_near(own.first, other.first) && is_near(own.second, other.second);
    });
    if (near == known.end()) near = known.insert(near, own);
    loose.setup["workload"] = fmt::format("{:.0f} in, {:.0f} out", near->first, near->second);
  }
}

std::vector<RunLabel> what_differs(const Loose& loose, const std::vector<Loose>& all) {
  if (loose.setup.contains("run")) return {};
  std::vector<RunLabel> labels;
  for (const auto& entry : loose.setup) {
    const auto differs = [&](const Loose& other) {
      const auto own = other.setup.find(entry.first);
      // Another tool would not have said.
      return own == other.setup.end() ? other.setup.at("tool") == loose.setup.at("tool")
                                      : own->second != entry.second;
    };
    if (!entry.second.empty() && std::ranges::any_of(all, differs))
      labels.push_back({entry.first, entry.second});
  }
  return labels;
}

std::string without_last_number(const std::string& name) {
  const std::size_t last = name.find_last_of("0123456789");
  if (last == std::string::npos) return name;
  const std::size_t first = name.find_last_not_of("0123456789.", last) + 1;
  return name.substr(0, first) + '*' + name.substr(last + 1);
}

// Results with one setup form a curve. Where two of them have the same load too, their names must part them.
std::vector<std::string> curve_marks(const std::vector<Loose>& all) {
  using Mark = std::string (*)(const std::string&);
  const std::initializer_list<Mark> marks{
      [](const std::string&) { return std::string{}; },
      [](const std::string& name) { return fs::path{name}.parent_path().string(); }, without_last_number,
      [](const std::string& name) { return name; }};
  std::vector<std::string> chosen;
  for (const Mark mark : marks) {
    chosen.clear();
    std::set<std::tuple<std::map<std::string, std::string>, std::string, std::optional<double>>> places;
    for (const Loose& loose : all) {
      chosen.push_back(loose.setup.contains("run") ? loose.name : mark(loose.name));
      places.emplace(loose.setup, chosen.back(), loose.readings.front().load);
    }
    if (places.size() == all.size()) break;
  }
  return chosen;
}

void add_loose_rows(std::vector<report::StudyRow>& rows, const std::vector<Loose>& all) {
  const std::vector<std::string> marks = curve_marks(all);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Loose& loose = all[i];
    const std::vector<RunLabel> differing = what_differs(loose, all);
    report::StudyRow row{.folder = loose.name, .curve = marks[i], .workload = loose.setup.at("workload")};
    const bool is_named_alone = std::ranges::count(all, loose.name, &Loose::name) == 1;
    if (std::ranges::count(all, loose.name, &Loose::name) < std::ssize(all) || is_named_alone)
      row.values.push_back({"run", loose.name});
    std::ranges::copy(differing, std::back_inserter(is_named_alone ? row.settings : row.values));
    for (const auto& [key, value] : differing) {
      const bool speaks_for_itself = key == "title" || key == "label" || key == "workload" || key == "tool";
      row.curve +=
          fmt::format("{}{}{}", row.curve.empty() ? "" : ", ", speaks_for_itself ? "" : key + '=', value);
    }
    report::add_rows(rows, std::move(row), loose.readings);
  }
}

class Gatherer {
 public:
  Gatherer(const std::vector<std::string>& paths, const report::ReportChanges& changes) : changes_{changes} {
    changes(asked_);
    for (const std::string& path : paths) list(path);
    const std::vector<std::string> names = short_names(sources_);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (runs_[i]) {
        add_run(*runs_[i], names[i]);
      } else if (report::is_study(sources_[i])) {
        add_study(sources_[i], names[i]);
      } else {
        const GoodputLimits& limits = asked_.report.goodput;
        if (asked_.report.window || limits.ttft || limits.tpot || limits.itl || limits.ntpot ||
            limits.request_latency)
          throw UsageError{"--goodput, --from and --to need records, which another tool's results lack"};
        add_file_results(loose_, sources_[i], names[i], asked_.report);
        has_files_ = true;
      }
    }
    if (has_files_) name_workloads_by_lengths(loose_);
    add_loose_rows(rows_, loose_);
  }

  report::StudyTable table() const { return report::conclude(rows_); }
  const std::string& title() const { return asked_.report.title.empty() ? title_ : asked_.report.title; }

  std::vector<report::html::NamedRun> overlaid() const {
    std::vector<report::html::NamedRun> named;
    const auto title_of = [](const auto& kept) { return kept.second.info.report.title; };
    for (const auto& [name, run] : kept_) {
      const std::string& title = run.info.report.title;
      const bool tells_apart = !title.empty() && std::ranges::count(kept_, title, title_of) == 1;
      named.push_back({tells_apart ? title : name, run.info, run.sections});
    }
    return named;
  }

 private:
  void list(const std::string& path) {
    const bool is_study = report::is_study(path);
    const std::vector<std::string> inner = is_study ? std::vector<std::string>{} : runs_within(path);
    if (is_study || report::is_foreign(path)) {
      sources_.emplace_back(path);
      runs_.emplace_back();
      if (inner.empty()) return;
    }
    for (const std::string& folder : inner.empty() ? std::vector{path} : inner) {
      for (const report::RunFolder& run : report::find_runs(folder)) {
        sources_.push_back(run.path(""));
        runs_.emplace_back(run);
      }
    }
  }

  void add_run(const report::RunFolder& source, const std::string& name) {
    // The title is the page's.
    report::StoredRun run = report::read_run(source, [&](RunInfo& info) {
      const std::string own = info.report.title;
      changes_(info);
      info.report.title = own;
    });
    // Only a study's names show that runs are repeats: others with one setup may be of two versions.
    const fs::path folder = fs::absolute(source.folder()).lexically_normal();
    const bool is_repeat = folder.filename().string().starts_with("repeat-");
    const auto depth = static_cast<std::size_t>(std::ranges::count(name, '/'));
    const Loose own =
        loose_run(is_repeat ? last_parts(folder.parent_path(), std::max<std::size_t>(depth, 1)) : name, run);
    const auto [place, is_new] =
        places_.try_emplace(is_repeat ? folder.parent_path() : source.path(""), loose_.size());
    if (is_new) {
      loose_.push_back(own);
    } else {
      std::ranges::copy(own.readings, std::back_inserter(loose_[place->second].readings));
    }
    if (sources_.size() <= most_overlaid &&
        std::ranges::all_of(runs_, [](const auto& one) { return one.has_value(); }))
      kept_.emplace_back(name, std::move(run));
  }

  void add_study(const fs::path& folder, const std::string& name) {
    report::StudyIndex index = report::read_study_index(folder);
    if (sources_.size() == 1) title_ = index.title;
    for (report::StudyPoint& point : index.points) {
      const std::vector<Reading> readings = read_point(folder, point, changes_);
      if (sources_.size() > 1) point.values.insert(point.values.begin(), {"study", name});
      report::add_rows(rows_, point, readings);
    }
  }

  const report::ReportChanges& changes_;
  RunInfo asked_;
  std::vector<fs::path> sources_;
  std::vector<std::optional<report::RunFolder>> runs_;  // For each source that is one.
  std::vector<Loose> loose_;
  std::map<fs::path, std::size_t> places_;  // Of runs, in `loose_`.
  bool has_files_ = false;
  std::string title_;
  std::vector<report::StudyRow> rows_;
  std::deque<std::pair<std::string, report::StoredRun>> kept_;
};

}  // namespace

std::vector<Reading> read_point(const fs::path& study, const report::StudyPoint& point,
                                const report::ReportChanges& changes) {
  std::vector<Reading> readings;
  for (std::size_t repeat = 0; repeat < point.runs.size(); ++repeat) {
    if (point.runs[repeat].state != report::RunState::finished) continue;
    const report::StoredRun run =
        report::read_run(report::find_runs(study / point.run_folder(repeat)).front(), changes);
    std::ranges::move(report::readings_of(run.info, run.sections), std::back_inserter(readings));
  }
  return readings;
}

std::vector<std::string> runs_within(const fs::path& folder) {
  const auto is_run = [](const fs::path& path) {
    const auto is_log = [](const std::string& name) { return name.ends_with(report::log_file); };
    return std::ranges::any_of(report::names_in(path), is_log);
  };
  std::vector<std::string> runs;
  std::error_code ignored;
  if (!fs::is_directory(folder, ignored) || is_run(folder) ||
      fs::exists(folder / report::summary_file, ignored) || fs::exists(folder / report::run_file, ignored))
    return runs;
  for (const std::string& name : report::names_in(folder)) {
    if (fs::is_directory(folder / name, ignored) && is_run(folder / name)) runs.push_back(folder / name);
  }
  return runs;
}

report::StudyTable table_of_results(const std::string& path, const report::ReportChanges& changes) {
  return Gatherer{{path}, changes}.table();
}

std::string page_of_results(const std::string& path, const report::ReportChanges& changes) {
  const Gatherer gathered{{path}, changes};
  return report::study_page(gathered.table(), gathered.title(), {});
}

report::StudyTable report_together(const std::vector<std::string>& paths,
                                   const report::ReportChanges& changes, const fs::path& out) {
  std::error_code missing;
  const bool is_in_place = paths.size() == 1 && report::is_study(paths.front()) &&
                           (out.empty() || fs::equivalent(out, paths.front(), missing));
  if (out.empty() && !is_in_place)
    throw UsageError{"several runs make one page, which needs a folder of its own", "add --out DIR"};
  const fs::path folder = is_in_place ? fs::path{paths.front()} : out;
  Descriptor claim = is_in_place ? claim_study_folder(folder) : Descriptor{};
  const Gatherer gathered{paths, changes};
  report::StudyTable table = gathered.table();
  if (!is_in_place) {
    claim = claim_study_folder(folder);
    if (report::is_study_with_runs(folder)) {
      throw Error{Diagnostic{.file = folder,
                             .problem = "holds a study, whose own files would be replaced",
                             .hint = "choose another folder with --out"}};
    }
    report::save_summary(folder, table, gathered.title(), gathered.overlaid());
    return table;
  }
  report::StudyIndex index = report::read_study_index(folder);
  index.title = gathered.title();
  report::save_study(folder, table, index, gathered.overlaid());
  return table;
}

}  // namespace inferometer::study
