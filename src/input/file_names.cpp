#include "input/file_names.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/among.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"
#include "input/files.hpp"

namespace inferometer::input {
namespace {

std::string lower_base_name(std::string_view path) { return lower_case(path.substr(path.rfind('/') + 1)); }

std::string extension_of(const std::string& name) {
  const std::size_t dot = name.rfind('.');
  return dot == std::string::npos || dot == 0 ? "" : name.substr(dot + 1);
}

// Also those that cannot be undone, so that such a file is refused rather than passed over.
bool is_compression(std::string_view extension) {
  return is_among(extension, {"gz", "gzip", "zst", "zstd", "xz", "bz2", "lz4", "zip"});
}

bool is_hidden(const std::string& name) { return name.starts_with('.') || name.starts_with("__"); }

bool is_metadata(std::string_view path) {
  const std::string name = lower_base_name(path);
  return is_among(name.substr(0, name.find('.')),
                  {"readme", "license", "licence", "notice", "citation", "changelog", "_success", "_metadata",
                   "_common_metadata"}) ||
         is_among(name, {"dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json",
                         "config.json", "croissant.json", "requirements.txt"});
}

// Where "-00000-of-00003" starts.
std::size_t shard_number_at(const std::string& name) {
  const std::size_t of = name.rfind("-of-");
  if (of == std::string::npos || of < 6) return std::string::npos;
  return name[of - 6] == '-' && name.find_first_not_of("0123456789", of - 5) == of ? of - 6
                                                                                   : std::string::npos;
}

std::string split_word_in(std::string_view name) {
  while (!name.empty()) {
    const std::string_view word = name.substr(0, name.find_first_of("-._ 0123456789"));
    if (is_among(word, {"train", "training"})) return "train";
    if (is_among(word, {"validation", "valid", "val", "dev"})) return "validation";
    if (is_among(word, {"test", "testing", "eval", "evaluation"})) return "test";
    name.remove_prefix(std::min(name.size(), word.size() + 1));
  }
  return "";
}

}  // namespace

std::string data_extension(std::string_view name) {
  std::string base = lower_base_name(name);
  while (is_compression(extension_of(base))) base.resize(base.rfind('.'));
  return extension_of(base);
}

std::vector<std::string> split_path(std::string_view path) {
  std::vector<std::string> names;
  for (const std::string_view name : items_of(path, '/')) {
    if (!name.empty() && name != ".") names.emplace_back(name);
  }
  return names;
}

bool is_glob(std::string_view path) { return path.find_first_of("*?[") != std::string_view::npos; }

bool matches_glob(std::string_view glob, std::string_view path) {
  const std::vector<std::string> names = split_path(path);
  // reached[n]: the parts of the glob so far can match the first n names.
  std::vector<bool> reached(names.size() + 1);
  reached[0] = true;
  for (const std::string& part : split_path(glob)) {
    std::vector<bool> next = part == "**" ? reached : std::vector<bool>(reached.size());
    for (std::size_t n = 0; n < names.size(); ++n) {
      const bool matched = part == "**"
                               ? next[n] && !is_hidden(names[n])
                               : reached[n] && ::fnmatch(part.c_str(), names[n].c_str(), FNM_PERIOD) == 0;
      if (matched) next[n + 1] = true;
    }
    reached = std::move(next);
  }
  return reached.back();
}

bool is_chosen_by(std::string_view glob, std::string_view path) {
  const bool takes_any = is_among(lower_base_name(glob), {"*", "**"});
  return matches_glob(glob, path) && (takes_any ? is_data_file(path) : !is_metadata(path));
}

std::string split_of(std::string_view path) {
  std::vector<std::string> names = split_path(lower_case(path));
  if (names.empty()) return "";
  const std::size_t shard = shard_number_at(names.back());
  // Whole, as train_sft and train_gen are two splits.
  std::string stem = shard == std::string::npos ? "" : names.back().substr(0, shard);
  if (!split_word_in(stem).empty()) return stem;
  for (; !names.empty(); names.pop_back()) {
    if (std::string split = split_word_in(names.back()); !split.empty()) return split;
  }
  return stem;
}

std::string glob_of_shards(const std::string& path) {
  const std::size_t shard = shard_number_at(path);
  if (shard == std::string::npos) return path;
  return path.substr(0, shard) + "-*" + path.substr(std::min(path.find('.', shard), path.size()));
}

bool is_data_file(std::string_view path) {
  if (is_metadata(path) || std::ranges::any_of(split_path(path), is_hidden)) return false;
  const std::string extension = data_extension(path);
  const std::string name = lower_base_name(path);
  if (extension.empty())
    return name.starts_with("part-") || (is_compression(extension_of(name)) && !name.ends_with(".zip"));
  return is_among(extension,
                  {"json", "jsonl", "ndjson", "csv", "tsv", "txt", "text", "parquet", "pq", "arrow"});
}

}  // namespace inferometer::input
