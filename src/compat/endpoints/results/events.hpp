#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "compat/endpoints/results/sorter.hpp"
#include "compat/endpoints/results/tracked.hpp"
#include "model/run_info.hpp"

namespace inferometer::compat::endpoints {

// As the dataset numbers its row.
std::uint64_t turn_number(const TurnInfo& turn);

// events.jsonl, in order of time, and sample_idx_map.json.
class EventFiles {
 public:
  // `info` and `tracked` must outlive this. Working files go in `folder`.
  EventFiles(const RunInfo& info, const Tracked& tracked, const std::filesystem::path& folder);

  void add(const Record& record);
  void write_events(const std::filesystem::path& target);
  void write_rows(const std::filesystem::path& target);

 private:
  void add_session_event(std::string_view type, Duration at, std::uint64_t rank);
  std::string phase_name(std::int64_t key) const;

  const RunInfo& info_;
  const Tracked& tracked_;
  Sorter events_, rows_;
  std::string line_;
};

}  // namespace inferometer::compat::endpoints
