#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Turns what a user wrote as a path into names that open_bytes takes. A list is in name order and never
// empty: an Error says why there is nothing to read.
namespace inferometer::input {

// `path` is a file, a folder, a glob, `builtin:NAME` or `hf://datasets/OWNER/NAME[@REVISION][/PATH]`.
std::vector<std::string> list_data_files(const std::string& path);

struct HubDataset {
  std::string name;    // "OWNER/NAME".
  std::string config;  // Empty if the dataset has only one.
  std::string split;
  std::string glob;  // If not empty, it chooses the files instead of `config` and `split`.
};

std::vector<std::string> list_hub_files(const HubDataset& dataset);

// In lower case, with no dot or compression suffix: "jsonl" for "a.JSONL.gz". Empty if there is none.
std::string data_extension(std::string_view name);

// The bytes as stored, so before decompression. Absent for a pipe, or where it would take a request to know.
std::optional<std::uint64_t> stored_size(const std::string& name);

}  // namespace inferometer::input
