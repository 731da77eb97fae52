#include "report/sections.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.hpp"

namespace inferometer::report {
namespace {

const StageResult* result_of(const RunInfo& info, std::uint32_t stage) {
  const auto found = std::ranges::find(info.results, stage, &StageResult::stage);
  return found == info.results.end() ? nullptr : &*found;
}

Status status_of(const RunInfo& info, std::uint32_t stage) {
  const StageResult* result = result_of(info, stage);
  return result ? result->status : Status::interrupted;
}

// That of the first stage that did not complete.
Status run_status(const RunInfo& info) {
  for (std::uint32_t stage = 0; stage < info.load.stages.size(); ++stage) {
    if (const Status status = status_of(info, stage); status != Status::completed) return status;
  }
  return Status::completed;
}

std::optional<ClientUse> total_use(const std::vector<Section>& stages) {
  if (stages.empty()) return std::nullopt;
  ClientUse total;
  for (const Section& stage : stages) {
    if (!stage.client) return std::nullopt;
    total.cpu_seconds += stage.client->cpu_seconds;
    total.elapsed_seconds += stage.client->elapsed_seconds;
    total.threads = std::max(total.threads, stage.client->threads);
  }
  return total;
}

}  // namespace

std::optional<double> ClientUse::cores() const {
  if (elapsed_seconds <= 0) return std::nullopt;
  return cpu_seconds / elapsed_seconds;
}

Tally::Tally(const RunInfo& info)
    : info_{info}, percentiles_{info.report.percentiles}, record_counts_(info.load.stages.size()) {
  percentiles_.insert(percentiles_.end(), {50, 95, 99});
}

void Tally::add(const Record& record) {
  const std::uint32_t number = record.id.stage;
  if (number >= record_counts_.size()) throw Error{fmt::format("the run has no stage {}", number)};
  ++record_counts_[number];
  stages_.try_emplace(number, info_.report).first->second.add(record);
}

std::optional<Section> Tally::stage(std::uint32_t number) const {
  const auto group = stages_.find(number);
  if (group == stages_.end()) return std::nullopt;
  Section section{
      .stage = number, .status = status_of(info_, number), .figures = group->second.figures(percentiles_)};
  if (const StageResult* result = result_of(info_, number)) {
    section.client = {to_seconds(result->cpu), to_seconds(result->end - result->start), result->threads};
  }
  return section;
}

RunSections Tally::sections() const {
  RunSections sections;
  metrics::Group all{info_.report};
  for (const auto& [number, group] : stages_) {
    sections.stages.push_back(*stage(number));
    all.merge(group);
  }
  sections.summary = {.status = run_status(info_),
                      .figures = all.figures(percentiles_),
                      .client = total_use(sections.stages)};
  return sections;
}

std::optional<double> requested_rate(const LoadPlan& load, const Section& stage) {
  if (load.type == LoadType::concurrent) return std::nullopt;
  if (load.type == LoadType::trace_replay) return stage.figures.due_rate();
  return load.stages[*stage.stage].rate;
}

}  // namespace inferometer::report
