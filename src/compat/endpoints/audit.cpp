#include "compat/endpoints/audit.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/entropy.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "compat/endpoints/commands.hpp"
#include "compat/endpoints/data/indexed.hpp"
#include "compat/endpoints/results/audit.hpp"
#include "compat/endpoints/results/tracked.hpp"
#include "records/run_file.hpp"
#include "report/layout.hpp"
#include "report/run_folder.hpp"

namespace inferometer::compat::endpoints {
namespace {

namespace fs = std::filesystem;

void require_rows(const Audit& audit, std::uint64_t rows) {
  if (audit.distinct > rows) {
    throw Error{fmt::format("audit.samples asks for {} distinct rows, but the dataset has {}",
                            with_commas(audit.distinct), with_commas(rows)),
                "lower it; repeats among them would hide a cache"};
  }
  if (audit.row >= rows)
    throw Error{
        fmt::format("audit.sample_index is {}, but the dataset's rows are 0 to {}", audit.row, rows - 1)};
}

// As the benchmark would have.
int clear_folder(const StoragePlan& storage) {
  return or_exit(exit_set_up, [&] {
    report::RunFolder{*storage.folder, storage.file_prefix}.clear();
    return exit_ok;
  });
}

Config phase_of(Config config, const fs::path& folder, std::uint64_t count,
                std::optional<std::uint64_t> only_row) {
  auto rows = std::make_shared<IndexedDataPlan>(*indexed_of(config.plan.data));
  rows->only_row = only_row;
  // No earlier run may have left these prompts in the cache, or the reference would be as fast as the
  // repeats.
  rows->salt_seed = unrepeatable_seed();
  config.plan.data.front_end = std::move(rows);
  config.plan.accuracy.reset();
  config.plan.server.profiled_urls.clear();
  config.plan.storage.folder = folder.string();
  config.settings.at("settings")
      .at("runtime")
      .at("n_samples_to_issue")
      .assign(config::integer_node(static_cast<std::int64_t>(count)));
  return config;
}

AuditPhase figures_in(const fs::path& folder, std::uint64_t requested) {
  const RunInfo info = records::read_run_file(folder / report::run_file).info;
  const Tracked tracked{info, Status::completed, folder / report::log_file};
  return {requested, tracked.figures.counts().completed, tracked.rates.queries.value_or(0)};
}

int conclude(const AuditResult& result, const fs::path& folder) {
  write_audit_files(result, folder);
  report::Screen screen{false};
  screen.blank_line();
  screen.entry("Audit", fmt::format("{}: {}", result.passed ? "pass" : "FAIL", result.reason));
  screen.whole_entry("Reports", folder.string());
  print(screen.text());
  return result.passed ? exit_ok : exit_other;
}

}  // namespace

int run_with_audit(Config config, const Runner& run) {
  const Audit audit = *config.audit;
  require_rows(audit, indexed_of(config.plan.data)->size());
  if (const int code = audit.only ? clear_folder(config.plan.storage) : run(config); code != exit_ok)
    return code;

  const fs::path folder = fs::path{*config.plan.storage.folder} / "audit";
  const fs::path distinct = folder / "reference";
  const fs::path repeated = folder / "output_caching";
  log::info("Auditing: " + count_of(audit.distinct, "distinct row"));
  if (const int code = run(phase_of(config, distinct, audit.distinct, std::nullopt)); code != exit_ok)
    return code;
  log::info(fmt::format("Auditing: row {}, {}", audit.row, count_of(audit.repeats, "time")));
  if (const int code = run(phase_of(config, repeated, audit.repeats, audit.row)); code != exit_ok)
    return code;
  return or_exit(exit_execution, [&] {
    return conclude(judge_audit(figures_in(distinct, audit.distinct), figures_in(repeated, audit.repeats),
                                audit.threshold),
                    folder);
  });
}

}  // namespace inferometer::compat::endpoints
