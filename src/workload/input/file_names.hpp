#pragma once

#include <string>
#include <string_view>
#include <vector>

// Rules on names, the same on disk and on the hub. Paths are relative to the folder that was asked for.
namespace inferometer::workload {

bool is_glob(std::string_view path);

// `*`, `?` and `[...]` stay within one name and pass over hidden ones; `**` is any number of folders.
bool matches_glob(std::string_view glob, std::string_view path);

// A README, a licence, or what a tool writes beside its data.
bool is_metadata(std::string_view path);

// Has a data file's extension, and is neither hidden nor metadata.
bool is_data_file(std::string_view path);

std::vector<std::string> split_path(std::string_view path);

}  // namespace inferometer::workload
