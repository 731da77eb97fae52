#include "compat/endpoints/dataset.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "compat/endpoints/data/indexed.hpp"
#include "model/plan/accuracy.hpp"
#include "run/accuracy_phases.hpp"
#include "run/model_files.hpp"

namespace inferometer::compat::endpoints {
namespace {

bool has_chat_template(const Plan& plan) {
  TokenizerPlan source = plan.tokenizer;
  if (source.name.empty()) source.name = plan.server.model;
  try {
    return run::load_chat_template(source).has_value();
  } catch (const Error& error) {
    log::debug("no chat template: " + error.diagnostics().front().problem);
    return false;
  }
}

}  // namespace

void load_rows(DataPlan& data, const Plan& plan, const AccuracyDataset* scored) {
  if (indexed_of(data)->random) return;
  auto indexed = std::make_shared<IndexedDataPlan>(*indexed_of(data));
  indexed->rows = std::make_shared<std::vector<Request>>(read_indexed_rows(*indexed, plan.api.type, scored));
  data.front_end = indexed;
  const auto has_ids = [](const Request& row) { return !row.prompt_ids.empty(); };
  if (takes_messages(plan.api.type) || std::ranges::all_of(*indexed->rows, has_ids)) return;
  data.use_chat_template = has_chat_template(plan);
  if (data.use_chat_template) return;
  log::warning({.file = indexed->path,
                .problem = "rows without input_tokens go as plain text, as no chat template was found",
                .hint = "name an instruction-tuned model's tokenizer with --tokenizer"});
}

void load_accuracy_rows(Plan& plan) {
  if (!plan.accuracy) return;
  auto loaded = std::make_shared<AccuracyPlan>(*plan.accuracy);
  for (AccuracyDataset& dataset : loaded->datasets) load_rows(dataset.data, plan, &dataset);
  plan.accuracy = std::move(loaded);
  run::count_accuracy_rows(plan);
}

}  // namespace inferometer::compat::endpoints
