#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "metrics/tail/findings.hpp"
#include "model/metrics.hpp"
#include "model/record.hpp"

namespace inferometer::metrics::tail {

// One request, in seconds and tokens.
struct Row {
  enum Tag : std::uint8_t { upstream, url, adapter, model, route, tenant, label, tag_count };

  double start = 0;
  float first = 0, end = 0;         // These two and the pause's start count from `start`.
  float pause_from = 0, pause = 0;  // Its longest gap between tokens.
  float tpot = 0;                   // 0 if it has none.
  float waited = 0;                 // From its due time to `start`.
  float late_write = 0, late_first_read = 0, late_read = 0, retry_wait = 0, connecting = 0;
  float prompt = 0, output = 0;
  float cached = 0, reusable = 0;  // Shares of the prompt.
  // Of its replica's other requests: as it started, at its first token, and in the middle of its pause.
  float in_flight = 0, waiting = 0, batch = 0;
  float prefill_at_start = 0,
        prefill_in_pause = 0;                   // The tokens of long prompts that had no first token yet.
  std::array<std::uint16_t, tag_count> tags{};  // Places in `Sample::names`.
  bool succeeded = false, streamed = false, held = false, connected = false;
};

// An even sample of a stage's successes.
struct Sample {
  std::vector<Row> rows;
  std::vector<std::string> names{""};
  std::uint64_t successes = 0, failures = 0;
  bool has_cached_counts = false;
};

// Takes a stage's records in the order in which they ended. Its memory has a limit, however many there are.
class Sampler {
 public:
  static constexpr std::size_t max_rows = 16'384;

  // `request` is empty unless it succeeded.
  void add(const Record& record, const RequestFigures& request);
  Sample finish();

 private:
  std::uint16_t place_of(const std::string& name);
  void take_recent(std::size_t until);

  Sample sample_;
  std::map<std::string, std::uint16_t> places_;
  // A request is sampled only once those that ran beside it have ended too.
  std::vector<Row> recent_;
  std::size_t taken_ = 0;
  Rng rng_{0};
};

}  // namespace inferometer::metrics::tail
