#include "study/grid/resume.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <iterator>
#include <map>

#include "base/log.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "config/yaml_reader.hpp"
#include "records/run_file.hpp"
#include "report/run_folder.hpp"
#include "study/gather.hpp"

namespace inferometer::study {
namespace {

using report::RunState;
using report::StudyPoint;

// The order in which the keys were given does not count.
std::map<std::string, std::string> identity_of(const StudyPoint& point) {
  std::map<std::string, std::string> identity;
  for (const auto& [key, value] : point.values) identity[key] = value;
  return identity;
}

std::optional<std::size_t> last_finished(const StudyPoint& point) {
  for (std::size_t repeat = point.runs.size(); repeat-- > 0;) {
    if (point.runs[repeat].state == RunState::finished) return repeat;
  }
  return std::nullopt;
}

std::optional<std::string> first_difference(const config::Node& before, const config::Node& after,
                                            const std::string& path) {
  const bool was_discovered = path == "server.model_name" && !after.is_set();
  if (path == "storage" || path == "server.wait" || was_discovered || config::same_value(before, after))
    return std::nullopt;
  if (!before.is_map() || !after.is_map()) return path;
  for (const config::Node& child : after.children) {
    const config::Node* earlier = before.find(child.key);
    const std::string own = config::join_path(path, child.key);
    if (auto found = earlier ? first_difference(*earlier, child, own) : own) return found;
  }
  return std::nullopt;
}

std::string what_changed(const Design& design, std::size_t point, std::size_t repeat) {
  const report::RunFolder run =
      report::find_runs(design.folder / design.index.points[point].run_folder(repeat)).front();
  const Plan plan = design.plan_of(point, repeat);
  config::Findings ignored;
  const std::string saved = records::read_run_file(run.path(report::run_file)).info.config_yaml;
  const auto key = first_difference(config::read_yaml(saved, {}, ignored),
                                    config::read_yaml(plan.saved_config(plan), {}, ignored), "");
  return key ? "another " + *key : "another server's command, search, header or data file";
}

[[noreturn]] void refuse_resume(const Design& design, const StudyPoint& earlier, std::string_view problem) {
  const std::string name = excerpt(report::describe_values(earlier.values), 200);
  throw Error{Diagnostic{
      .file = design.folder,
      .problem = fmt::format("holds a study that ran {}{}", name.empty() ? "" : name + ' ', problem),
      .hint = "give a new study its own folder with --out, or repeat the earlier command to resume"}};
}

// A run that cannot be read is run again, which moves what is left of it aside.
void take_over(Design& design, std::size_t place, std::size_t repeat) try {
  StudyPoint& point = design.index.points[place];
  StudyPoint alone{.folder = point.folder, .runs = std::vector<report::StudyRun>(repeat + 1)};
  alone.runs.back().state = RunState::finished;
  std::ranges::move(read_point(design.folder, alone), std::back_inserter(design.earlier[place]));
  point.runs[repeat] = alone.runs.back();
} catch (const Error& error) {
  Diagnostic damage = error.diagnostics().front();
  damage.hint = "that run counts as not yet run";
  log::warning(damage);
}

}  // namespace

std::filesystem::path create_unused_folder(const std::filesystem::path& folder) {
  const std::filesystem::path stem = report::RunFolder{folder, ""}.folder();
  std::error_code code;
  std::filesystem::create_directories(stem.parent_path(), code);
  std::filesystem::path unused = stem;
  for (int number = 2; !std::filesystem::create_directory(unused, code) && !code; ++number)
    unused = fmt::format("{}-{}", stem.string(), number);
  return unused;
}

Descriptor claim_study_folder(const std::filesystem::path& folder) {
  const report::RunFolder files{folder, ""};
  const auto refuse = [&](std::string problem) {
    throw Error{Diagnostic{
        .file = folder, .problem = std::move(problem), .hint = "choose another folder with --out"}};
  };
  if (std::error_code ignored; std::filesystem::exists(files.path(report::run_file), ignored))
    refuse("holds a run, whose own report.html would be replaced");
  files.create();
  Descriptor lock{::open(files.path(".lock").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)};
  if (!lock) refuse("cannot write to the folder: " + describe_errno(errno));
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    refuse("a study is still writing to this folder");
  return lock;
}

void resume(Design& design) {
  std::vector<StudyPoint>& points = design.index.points;
  report::StudyIndex stored{.seed = design.index.seed};
  if (report::is_study_with_runs(design.folder)) stored = report::read_study_index(design.folder);
  design.index.seed = stored.seed;
  design.earlier.resize(points.size());
  std::map<std::map<std::string, std::string>, std::size_t> places;
  for (std::size_t place = 0; place < points.size(); ++place) places[identity_of(points[place])] = place;

  std::size_t number = 0;
  for (const StudyPoint& earlier : stored.points) {
    const std::string_view digits = std::string_view{earlier.folder}.substr(0, earlier.folder.find('-'));
    number = std::max(number, parse_number<std::size_t>(digits).value_or(0));
    const auto place = places.find(identity_of(earlier));
    const std::optional<std::size_t> finished = last_finished(earlier);
    if (place == places.end() && finished) refuse_resume(design, earlier, "too, which this one does not");
    if (place == places.end()) continue;
    StudyPoint& point = points[place->second];
    point.folder = earlier.folder;
    if (!finished) continue;
    if (point.fingerprint != earlier.fingerprint)
      refuse_resume(design, earlier, "with " + what_changed(design, place->second, *finished));
    if (*finished >= point.runs.size())
      refuse_resume(design, earlier, fmt::format("{} times", *finished + 1));
    for (std::size_t repeat = 0; repeat <= *finished; ++repeat) {
      if (earlier.runs[repeat].state == RunState::finished) take_over(design, place->second, repeat);
    }
  }
  for (StudyPoint& point : points) {
    if (point.folder.empty()) point.folder = folder_name(++number, point.values);
  }
}

}  // namespace inferometer::study
