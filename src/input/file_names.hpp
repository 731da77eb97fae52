#pragma once

#include <string>
#include <string_view>
#include <vector>

// Rules on names, the same on disk and on the hub. Paths are relative to the folder that was asked for.
namespace inferometer::input {

bool is_glob(std::string_view path);

// `*`, `?` and `[...]` stay within one name and pass over hidden ones; `**` is any number of folders.
bool matches_glob(std::string_view glob, std::string_view path);

// Matches and is no metadata. A glob that ends in a bare `*` or `**` takes data files alone, as a folder
// does.
bool is_chosen_by(std::string_view glob, std::string_view path);

// Has a data file's extension, and is not hidden, a README, or what a tool writes beside its data.
bool is_data_file(std::string_view path);

// The split that the hub's naming customs put a file in: "train", "test", "validation" or a name of the
// dataset's own. Empty for none.
std::string split_of(std::string_view path);

// "data/train-*.parquet" for "data/train-00000-of-00003.parquet". A file that is no shard gives itself.
std::string glob_of_shards(const std::string& path);

std::vector<std::string> split_path(std::string_view path);

}  // namespace inferometer::input
