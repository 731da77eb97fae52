#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/distribution.hpp"
#include "base/names.hpp"
#include "model/data_sources.hpp"
#include "model/plan/dataset.hpp"
#include "model/plan/generated.hpp"
#include "model/plan/media.hpp"
#include "model/plan/sessions.hpp"
#include "model/plan/trace.hpp"

namespace inferometer {

// What to do with a request that cannot fit the server's context length.
enum class Overflow : std::uint8_t { error, clip, skip, send };
constexpr auto names_of(Overflow /*tag*/) { return name_list("error", "clip", "skip", "send"); }

struct AccuracyDataset;

// A source that a front end brings itself, with settings of its own.
class FrontEndData {
 public:
  virtual ~FrontEndData() = default;

  virtual workload::SourceRow makers() const = 0;  // In place of those of the data's type.
  virtual std::optional<std::uint64_t> row_count() const { return std::nullopt; }
  virtual bool salts_its_warmup() const { return false; }
};

struct DataPlan {
  DataType type = DataType::mock;
  std::optional<Distribution> input_length, output_length;
  std::optional<TracePlan> trace;  // Gives the lengths, in place of the distributions, and the request count.
  Overflow overflow = Overflow::error;
  DatasetPlan dataset;
  GeneratedPlan generated;
  RequestLogPlan request_log;
  std::optional<MediaPlan> media;  // In each request.
  bool use_chat_template = false;  // Lengths include the template, and a completion's prompt is rendered.
  bool salt = false;               // Measured prompts start with a salt, as those of the warm-up do.
  std::optional<SessionsPlan> sessions;           // Present if requests are the turns of sessions.
  std::shared_ptr<const AccuracyDataset> scored;  // Only in the plan of one accuracy phase.
  std::shared_ptr<const FrontEndData> front_end;  // In place of `dataset` and the lengths.
  bool send_token_ids = false;                    // In place of a prompt's text.

  // A mix has only its workloads, and each of those a label and a weight.
  std::vector<DataPlan> mix;
  std::string label;
  double weight = 1;
};

inline workload::SourceRow makers_of(const DataPlan& data) {
  return data.front_end ? data.front_end->makers()
                        : workload::data_sources.at(static_cast<std::size_t>(data.type));
}

}  // namespace inferometer
