#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

// The table of data sources. To add one, write its maker and its settings, and give it a value and a row
// here.
namespace inferometer {

enum class DataType : std::uint8_t {
  mock,
  random,
  synthetic,
  shared_prefix,
  file,
  share_gpt,
  cnn_dailymail,
  billsum_conversations,
  infinity_instruct,
  visionarena,
  conversation_replay,
  otel_trace_replay,
  weka_trace_replay,
  synthetic_agentic,
  request_log
};

struct DataTraits {
  bool follows_seed = false;   // Another seed gives other prompts.
  bool draws_lengths = false;  // From the distributions, so a stage may have its own.
  bool takes_media = false;    // Generated ones.
  bool cuts_corpus = false;    // Its text comes from `corpus_file_path`.
  bool is_dataset = false;     // Its prompts are rows, which the distributions only filter.
  bool is_on_hub = false;      // So it needs no path.
  bool has_columns = false;    // That the user may name, and that may hold conversations.
  bool has_users = false;      // So many made-up conversations take turns, which can keep a rate of requests.
  bool only_sessions = false;  // It needs a load of sessions.
  bool sizes_its_turns = false;  // Their text is made to a length, which a salt must not change.
};

namespace workload {
struct DataInputs;
struct DataSource;
class SessionSource;

using RequestMaker = DataSource(const DataInputs&);
using SessionMaker = std::unique_ptr<const SessionSource>(const DataInputs&);

RequestMaker make_mock_data, make_random_data, make_synthetic_data, make_shared_prefix_data,
    make_dataset_data, make_visionarena_data, make_request_log_data;
SessionMaker make_prefix_conversations, make_dataset_conversations, make_conversation_replay,
    make_otel_sessions, make_weka_sessions, make_agent_sessions;

struct SourceRow {
  std::string_view name;
  DataTraits traits;
  RequestMaker* make_requests = nullptr;
  SessionMaker* make_sessions = nullptr;
};

// In the order of DataType. Only `workload` reads it as the program runs. Other folders use the copies below,
// and so need not link the makers.
inline constexpr auto data_sources = std::to_array<SourceRow>({
    {"mock", {.draws_lengths = true}, make_mock_data},
    {"random", {.follows_seed = true, .draws_lengths = true, .takes_media = true}, make_random_data},
    {"synthetic",
     {.follows_seed = true, .draws_lengths = true, .takes_media = true, .cuts_corpus = true},
     make_synthetic_data},
    {"shared_prefix",
     {.follows_seed = true, .takes_media = true, .has_users = true, .sizes_its_turns = true},
     make_shared_prefix_data,
     make_prefix_conversations},
    {"file", {.is_dataset = true, .has_columns = true}, make_dataset_data, make_dataset_conversations},
    {"shareGPT",
     {.is_dataset = true, .is_on_hub = true, .has_columns = true},
     make_dataset_data,
     make_dataset_conversations},
    {"cnn_dailymail", {.is_dataset = true, .is_on_hub = true}, make_dataset_data},
    {"billsum_conversations",
     {.is_dataset = true, .has_columns = true},
     make_dataset_data,
     make_dataset_conversations},
    {"infinity_instruct",
     {.is_dataset = true, .has_columns = true},
     make_dataset_data,
     make_dataset_conversations},
    {"visionarena", {.is_dataset = true, .is_on_hub = true}, make_visionarena_data},
    {"conversation_replay",
     {.follows_seed = true, .has_users = true, .sizes_its_turns = true},
     nullptr,
     make_conversation_replay},
    {"otel_trace_replay", {.only_sessions = true}, nullptr, make_otel_sessions},
    {"weka_trace_replay",
     {.cuts_corpus = true, .only_sessions = true, .sizes_its_turns = true},
     nullptr,
     make_weka_sessions},
    {"synthetic_agentic",
     {.follows_seed = true, .only_sessions = true, .sizes_its_turns = true},
     nullptr,
     make_agent_sessions},
    {"request_log", {}, make_request_log_data},
});

template <class T>
consteval auto source_column(T SourceRow::* member) {
  std::array<T, data_sources.size()> column;
  for (std::size_t i = 0; i < column.size(); ++i) column[i] = data_sources[i].*member;
  return column;
}
}  // namespace workload

constexpr auto names_of(DataType /*tag*/) { return workload::source_column(&workload::SourceRow::name); }

constexpr DataTraits traits_of(DataType type) {
  return workload::source_column(&workload::SourceRow::traits)[static_cast<std::size_t>(type)];
}

// The names of the types that have the first trait, then of those that have the next.
std::vector<std::string_view> data_types_with(std::same_as<bool DataTraits::*> auto... traits) {
  std::vector<std::string_view> names;
  for (const auto trait : {traits...}) {
    for (std::size_t i = 0; const std::string_view name : names_of(DataType{})) {
      if (traits_of(static_cast<DataType>(i++)).*trait) names.push_back(name);
    }
  }
  return names;
}

}  // namespace inferometer
