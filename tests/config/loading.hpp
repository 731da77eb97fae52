#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>
#include <vector>

#include "config/config.hpp"

namespace inferometer::config {

using Flags = std::vector<Flag>;

// A config that loads, for a test to override.
inline const std::string minimal = "server: {base_url: 'http://h'}\nload: {stages: [{rate: 1, duration: 1}]}";

struct Loaded {
  Plan plan;
  std::string saved, warnings, errors;
  std::vector<std::string> notes;
  bool is_usage_error = false;
};

inline Loaded load_documents(std::vector<Document> documents, Flags flags = {}, bool strict = false) {
  Loaded loaded;
  Findings findings;
  try {
    const Config config =
        load({std::move(documents), "", std::move(flags), strict, WallTime{1234ms}}, findings);
    loaded = {
        .plan = config.plan, .saved = saved_yaml(config.settings, config.plan), .notes = findings.notes};
  } catch (const Error& error) {
    loaded.errors = error.what();
    loaded.is_usage_error = dynamic_cast<const UsageError*>(&error) != nullptr;
  }
  for (const Diagnostic& warning : findings.warnings) loaded.warnings += render(warning, "warning") + '\n';
  return loaded;
}

inline Loaded load_file(const std::string& yaml, Flags flags = {}) {
  return load_documents({{"a.yaml", yaml}}, std::move(flags));
}

inline Loaded load_over_minimal(const std::string& yaml, Flags flags = {}) {
  return load_documents({{"minimal", minimal}, {"a.yaml", yaml}}, std::move(flags));
}

inline Loaded load_strictly(const std::string& yaml, Flags flags = {}) {
  return load_documents({{"minimal", minimal}, {"a.yaml", yaml}}, std::move(flags), true);
}

template <class Value>
std::string show(const std::optional<Value>& value) {
  if (!value) return "-";
  if constexpr (std::is_same_v<Value, Duration>) {
    return fmt::format("{}s", to_seconds(*value));
  } else if constexpr (std::is_same_v<Value, Distribution>) {
    return fmt::format("{}({}..{} mean {} sd {} skew {})", name_of(value->type), value->min, value->max,
                       value->mean, value->std_dev, value->skew);
  } else if constexpr (std::is_same_v<Value, TracePlan>) {
    return fmt::format("{}(x{} from {}s for {})", value->file, value->speed, to_seconds(value->start),
                       show(value->duration));
  } else {
    return fmt::format("{}", *value);
  }
}

// The type, then each stage as [rate concurrency requests duration].
inline std::string show_stages(const Plan& plan) {
  std::string text{name_of(plan.load.type)};
  for (const StagePlan& stage : plan.load.stages) {
    text += fmt::format(" [{} {} {} {}]", show(stage.rate), show(stage.concurrency), show(stage.num_requests),
                        show(stage.duration));
  }
  return text;
}

inline std::string show_data(const Plan& plan) {
  return fmt::format("{} {} {} {}", name_of(plan.data.type), show(plan.data.input_length),
                     show(plan.data.output_length), show(plan.data.trace));
}

}  // namespace inferometer::config
