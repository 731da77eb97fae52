#include "compat/serving/front_end.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <utility>

#include "base/environment.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/steering.hpp"
#include "base/text.hpp"
#include "config/config.hpp"
#include "config/writer.hpp"
#include "console/console.hpp"
#include "report/console.hpp"
#include "report/log_export.hpp"
#include "run/passing_observer.hpp"

namespace inferometer::compat::serving {
namespace {

constexpr auto rows_in_common = std::to_array<FlagRow>({
    {"--base-url", "URL", "", "The server, in place of a host and a port."},
    {"--model", "NAME", "", "The model, and its tokenizer."},
    {"--served-model-name", "NAME", "", "The name to ask for, if it is another."},
    {"--tokenizer", "NAME", "", "The tokenizer, if it is another."},
    {"--dataset-path", "PATH", "", "The dataset's file."},
    {"--num-prompts", "N", "1000", "Requests to send."},
    {"--random-input-len", "N", "1024", "Tokens in a random prompt."},
    {"--request-rate", "X", "inf", "Requests a second."},
    {"--max-concurrency", "N", "", "The most requests in flight."},
    {"--goodput", "KEY:MS...", "", "Limits on ttft, tpot or e2el."},
    {"--profile", "", "", "Runs the server's profiler."},
    {"--disable-tqdm", "", "", "Shows no progress."},
});

// Our own flags. No prefix stands for them, so they make none of the tool's ambiguous.
void add_our_flags(flags::Options& options, bool& is_dry_run, std::vector<config::Flag>& keys) {
  const auto set_key = [&keys](const flags::Given& given) {
    if (std::ranges::count(config::key_flags(config::schema()), given.name, &config::KeyFlag::name) == 0)
      throw Error{"there is no such setting", "inferometer help settings lists them"};
    keys.push_back({given.name, given.values.front()});
  };
  options.add_switch("--dry-run", "Prints the equal config, with no network or data file.", is_dry_run)
      .is_exact = true;
  options
      .add(
          {{{"--cache"}, "fresh|keep", "`keep` lets a run hit what earlier ones left in the server's cache."},
           set_key})
      .is_exact = true;
  options.add({{{"--out"}, "DIR", "The folder for inferometer's own reports."}, set_key}).is_exact = true;
  options
      .add_list("--slo", "EXPR", "Targets, such as `'ttft.p99 < 500ms'`; a miss exits 3.",
                [&keys](const flags::Arguments& targets) {
                  for (const std::string& target : targets) keys.push_back({"--slo", target});
                })
      .is_exact = true;
  for (const config::Setting& section : config::schema().children)
    options.add({{{fmt::format("--{}.", section.key)}, "VALUE"}, set_key});
}

config::Config load_draft(const Draft& draft, std::vector<config::Flag> keys) {
  const std::string name = "the equal config";
  const config::Sources sources{.documents = {{name, draft.config().json()}},
                                .api_key = first_variable({config::api_key_variable, "OPENAI_API_KEY"}),
                                .flags = std::move(keys),
                                .refuse_unknown_keys = true,
                                .now = std::chrono::system_clock::now()};
  const auto without_line = [&](std::vector<Diagnostic> all) {
    for (Diagnostic& one : all) one.line = one.file == name ? 0 : one.line;
    return all;
  };
  config::Findings findings;
  try {
    config::Config loaded = config::load(sources, findings);
    std::ranges::for_each(without_line(findings.warnings), log::warning);
    return loaded;
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    throw Error{without_line(error.diagnostics())};
  }
}

// A null in a request's body means something, and so does an empty block.
void drop_defaults(config::Node& node) {
  if (node.key == "extra_body" || node.key == "body") return;
  std::erase_if(node.children, [](const config::Node& child) { return !child.written || !child.is_set(); });
  std::ranges::for_each(node.children, drop_defaults);
}

// Our folder goes beside the tool's file.
std::string report_folder(const std::optional<ResultFile>& file) {
  const std::filesystem::path beside = file ? (file->folder / file->name).parent_path() : "";
  const bool is_device = beside.string().starts_with("/dev") || beside.string().starts_with("/proc");
  return (is_device ? "" : beside) / "reports-{timestamp}";
}

[[noreturn]] void fail_to_write(const std::filesystem::path& path, int code) {
  throw Error{Diagnostic{.file = path, .problem = "cannot write the result: " + describe_errno(code)}};
}

// The tools find out only after the run.
void require_writable(const ResultFile& file) {
  const std::filesystem::path path = file.folder / file.name;
  const std::filesystem::path folder = path.has_parent_path() ? path.parent_path() : ".";
  std::error_code fault;
  std::filesystem::create_directories(folder, fault);
  if (fault) fail_to_write(folder, fault.value());
  if (!file.name.empty() && std::filesystem::is_directory(path, fault)) fail_to_write(path, EISDIR);
  const std::filesystem::path& needed =
      !file.name.empty() && std::filesystem::exists(path, fault) ? path : folder;
  if (::access(needed.c_str(), W_OK) != 0) fail_to_write(needed, errno);
}

// In place, since the name may be a link or a device.
void save(const ResultFile& file, const json::Value& result) {
  using enum ResultFile::Mode;
  const std::filesystem::path path = file.folder / (file.name.empty() ? file.name_for(result) : file.name);
  std::error_code absent;
  const bool follows =
      file.mode == append_after_newline && std::filesystem::file_size(path, absent) > 0 && !absent;
  std::string text = result.json();
  escape_steering(text);
  std::ofstream out{path, file.mode == replace ? std::ios::trunc : std::ios::app};
  out << (follows ? "\n" : "") + text + (file.mode == append_line ? "\n" : "") << std::flush;
  if (!out) fail_to_write(path, errno);
}

// Our console, with the tool's block in place of our tables.
class ToolConsole final : public run::PassingObserver {
 public:
  ToolConsole(console::Console& console, const Job& job, const Plan& plan, bool shows_progress)
      : PassingObserver{console}, job_{job}, plan_{plan}, shows_progress_{shows_progress} {}

  void on_progress(const engine::Progress& progress, const run::StageGoal& goal) override {
    if (shows_progress_) PassingObserver::on_progress(progress, goal);
  }

  void on_results(const report::SavedRun& results) override {
    if (!results.log || results.sections.stages.empty()) {
      PassingObserver::on_results(results);
      return;
    }
    Result result;
    results.publisher.attempt([&] { result = job_.result(results, plan_); });
    // A script would take part of a run for the whole.
    if (job_.file && result.json.is_set() && console::stop_signal() == 0)
      results.publisher.attempt([&] { save(*job_.file, result.json); });
    report::Screen ours{console::has_colour()};
    ours.copy_entries(report::console_screen(results.info, results.sections, console::has_colour()),
                      {"Verdict", "Status", "Targets"});
    ours.whole_entry("Report",
                     (results.log->parent_path() / (plan_.storage.file_prefix + "report.html")).string());
    results.publisher.attempt([&] { print(result.block + ours.text()); });
    failure = std::move(result.failure);
  }

  std::optional<Diagnostic> failure;

 private:
  const Job& job_;
  const Plan& plan_;
  bool shows_progress_;
};

ToolPlan tool_plan(std::string_view name, bool keeps_texts) {
  ToolPlan tool{.name = std::string{name},
                .advice = {{"max_in_flight", "Raise --max-concurrency, or lower --request-rate."},
                           {"cache", "--cache"}},
                .needs_texts = keeps_texts};
  json::Value advice;
  for (const Header& topic : tool.advice) advice.put(topic.name, json::text(topic.value));
  tool.settings = json::object({{"advice", advice}}).json();
  return tool;
}

// With today's names, and with a "true" or "false" that follows a switch joined to it.
flags::Arguments respelled(const flags::Arguments& arguments, const FrontEnd& front_end,
                           const flags::Options& options) {
  flags::Arguments words;
  for (std::string word : arguments) {
    std::string name = word.substr(0, word.find('='));
    if (front_end.has_vllms_parser) std::ranges::replace(name, '_', '-');
    const auto renamed = std::ranges::find(front_end.old_names, name, &OldName::old);
    if (renamed != front_end.old_names.end()) word.replace(0, name.size(), renamed->now);
    const flags::Flag* before = words.empty() ? nullptr : options.find(words.back());
    const std::string truth = lower_case(word);
    if (before && before->placeholder.empty() && (truth == "true" || truth == "false")) {
      words.back() += '=' + truth;
    } else {
      words.push_back(std::move(word));
    }
  }
  return words;
}

int run_line(const FrontEnd& front_end, const CommandLine& line, const std::vector<config::Flag>& keys,
             bool is_dry_run) {
  Job job = front_end.translate(line);
  const bool shows_progress = !line.is_on("--disable-tqdm");
  job.draft.set("load.base_seed", line.whole("--seed", 0, (std::int64_t{1} << 32U) - 1));
  const std::string folder = report_folder(job.file);
  job.draft.set("storage.local_storage.path", folder);
  config::Config loaded = load_draft(job.draft, keys);
  if (const auto unread = line.unread(); !unread.empty()) {
    log::warning({.problem = fmt::format("with the other flags as they are, these change nothing: {}",
                                         fmt::join(unread, ", "))});
  }
  if (is_dry_run) {
    config::Node& path = loaded.settings.reach("storage.local_storage.path", {});
    if (!path.origin.is_flag) path.text = folder;
    drop_defaults(loaded.settings);
    print(config::to_yaml(loaded.settings));
    return console::exit_ok;
  }

  Plan& plan = loaded.plan;
  if (!plan.storage.folder) throw UsageError{"the result is made from the run's folder", "leave storage on"};
  if (job.file) require_writable(*job.file);
  plan.strict = false;  // Scripts rely on the tools' exit codes, which know no verdict.
  plan.report.tool = tool_plan(front_end.name, job.keeps_texts);
  plan.saved_config = [&](const Plan& resolved) { return config::saved_yaml(loaded.settings, resolved); };
  console::Console usual{report::Form::screen};
  ToolConsole screen{usual, job, plan, shows_progress};
  const int code = console::exit_code(run::execute(plan, screen, console::stop_token()));
  return screen.failure && code < 128 ? console::fail(Error{*screen.failure}, console::exit_error) : code;
}

}  // namespace

std::span<const FlagRow> common_flags() { return rows_in_common; }

int run_front_end(const FrontEnd& front_end, const flags::Arguments& arguments) {
  flags::Options options{
      std::string{front_end.command},
      std::string{front_end.description},
      {.prefixes = true, .underscores = front_end.has_vllms_parser, .last_list_wins = true}};
  bool is_dry_run = false;
  std::vector<config::Flag> keys;
  add_our_flags(options, is_dry_run, keys);
  CommandLine line;
  for (const std::span<const FlagRow> rows : front_end.flags)
    line.declare(options, rows, front_end.has_vllms_parser);
  if (!options.parse(respelled(arguments, front_end, options))) return console::exit_ok;

  const std::vector<CommandLine> runs = front_end.runs_of ? front_end.runs_of(line) : std::vector{line};
  int code = console::exit_ok;
  for (const CommandLine& run : runs) {
    if (is_dry_run && &run != &runs.front()) print("---\n");
    code = std::max(code, run_line(front_end, run, keys, is_dry_run));
    if (console::stop_signal() != 0) break;
  }
  return code;
}

json::Value number_or_inf(double number) {
  return std::isinf(number) ? json::text("inf") : json::real(number);
}

report::ServingFigures gather(const report::SavedRun& results, report::ServingFigures::Rules rules) {
  report::ServingFigures figures{results.info, results.sections.summary, rules};
  report::read_reported(results.info, results.log.value(),
                        [&](const Record& record) { figures.add(record); });
  figures.finish();
  return figures;
}

}  // namespace inferometer::compat::serving
