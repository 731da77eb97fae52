#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/distribution.hpp"
#include "base/names.hpp"
#include "base/random.hpp"
#include "base/time.hpp"

namespace inferometer {

// Which replies a turn's history holds: the server's own, or those of the source.
enum class History : std::uint8_t { live, recorded };
constexpr auto names_of(History /*tag*/) { return name_list("live", "recorded"); }

enum class BadToolCalls : std::uint8_t { none, use_recorded };
constexpr auto names_of(BadToolCalls /*tag*/) { return name_list("none", "use_recorded"); }

enum class ToolChoiceMode : std::uint8_t { force_recorded, as_recorded };
constexpr auto names_of(ToolChoiceMode /*tag*/) { return name_list("force_recorded", "as_recorded"); }

struct ConversationPlan {
  Seed seed = 42;
  std::uint64_t conversations = 200;
  std::int64_t shared_system_length = 0;
  Distribution own_system_length, turns, input_length, output_length;
};

// For `otel_trace_replay` and `weka_trace_replay`.
struct RecordedSessionsPlan {
  std::string directory;  // One of these three.
  std::vector<std::string> files;
  std::string hub_dataset;
  std::map<std::string, std::string> hub_options;  // Such as "split" and "revision".
  std::string filter;
  bool skip_invalid_files = false;
  bool include_errors = true;
  std::optional<std::uint64_t> duplicate_to;
  bool mark_sessions = false;  // So that none shares a cached prefix.

  std::string static_model;  // Empty unless every call goes to it.
  std::map<std::string, std::string> model_mapping;
  std::int64_t default_max_tokens = 1000;
  bool widen_tool_calls = true;
  ToolChoiceMode tool_choice = ToolChoiceMode::force_recorded;
  Duration max_wait = 15s;

  std::map<std::string, std::string> attribute_headers, attribute_labels;

  std::optional<Duration> idle_gap_cap;
  bool ignore_delays = false, think_time_only = false;
  std::int64_t default_block_size = 64;
  std::uint64_t hub_entries = 100;
};

struct AgentsPlan;

// For data whose requests are the turns of sessions.
struct SessionsPlan {
  History history = History::live;
  BadToolCalls bad_tool_calls = BadToolCalls::none;
  std::optional<std::int64_t> context;          // History slides within this, and within the server's.
  std::optional<Duration> predecessor_timeout;  // The longest that a turn waits for one reply.
  std::optional<Distribution> think_time_us;    // Between the turns of a conversation.
  std::optional<Distribution> turns;            // Of `shared_prefix` data; the most of a dataset's row.
  ConversationPlan conversation;
  RecordedSessionsPlan recorded;
  std::shared_ptr<const AgentsPlan> agents;  // For `synthetic_agentic`.
  bool stops_with_first_user = false;        // Nothing is sent once a place finds no session left.
};

}  // namespace inferometer
