#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "records/run_file.hpp"
#include "report/run_folder.hpp"

namespace inferometer::shards {

// What one shard left.
struct Part {
  report::RunFolder folder;
  records::RunFile run;
  std::vector<std::filesystem::path> log;  // The file, or a bucket's pieces of it.

  std::uint32_t rank() const { return run.info.load.shard->rank; }
  std::uint64_t run_id() const;
};

// Throws unless a shard wrote the folder.
Part open_part(const report::RunFolder& folder);

// The parts of one run, by rank; never none. Each path is a shard's folder, or one that holds such folders,
// in which those of all runs but the latest are passed over.
std::vector<Part> find_parts(std::span<const std::string> paths);

}  // namespace inferometer::shards
