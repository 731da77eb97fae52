#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/distribution.hpp"
#include "base/random.hpp"
#include "model/plan/media.hpp"

namespace inferometer {

struct SharedPrefixPlan {
  std::uint64_t groups = 1, prompts_per_group = 1;
  Distribution prefix_length;  // Drawn once for a group.
  Distribution question_length, output_length;
  std::optional<Seed> seed;          // Absent: the run's.
  bool fresh_questions = false;      // No question is sent twice.
  std::optional<MediaPlan> media;    // In the prefix.
  bool one_message = false;          // On chat, the prefix is no system message.
  bool in_order = false;             // Group after group.
  std::optional<double> zipf_alpha;  // Groups are drawn, the k-th with a weight of k to minus this power.
};

// For `synthetic` and `shared_prefix` data.
struct GeneratedPlan {
  std::string corpus_path;  // Empty: the bundled text.
  SharedPrefixPlan shared_prefix;
};

}  // namespace inferometer
