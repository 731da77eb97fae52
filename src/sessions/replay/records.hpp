#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/plan/sessions.hpp"

// Finds the files of recorded sessions, and cuts them into JSON objects.
namespace inferometer::workload {

struct RecordOrigin {
  std::string file;
  std::uint64_t line = 0;
};

// In name order, and each once. On the hub it is `hub_file`, if there is one and no option chooses others.
std::vector<std::string> list_session_files(const RecordedSessionsPlan& plan, const std::string& hub_file);

// The plan's files, for people.
std::string describe_session_files(const RecordedSessionsPlan& plan);

// `take` throws BadRow for a bad record. `most` counts the records of all files.
void read_records(const std::vector<std::string>& files, const RecordedSessionsPlan& plan,
                  std::optional<std::uint64_t> most,
                  const std::function<void(const std::string& json, const RecordOrigin& origin)>& take);

}  // namespace inferometer::workload
