#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace inferometer::remote {

using HubTree = std::map<std::string, std::uint64_t>;  // Each file's path and size.

// Names become paths in the cache, so each must pass its check before a HubCache sees it.
bool is_commit(std::string_view text);
bool is_blob_name(std::string_view text);
bool is_inner_path(std::string_view text);  // Relative, and with no empty, "." or ".." part.

// One repository's folder, in huggingface_hub's layout. Writes end in a rename, so processes need no lock.
class HubCache {
 public:
  explicit HubCache(std::filesystem::path folder) : folder_{std::move(folder)} {}

  // Empty if the revision was never fetched.
  std::string commit_of(const std::string& revision) const;
  std::optional<std::filesystem::path> find(const std::string& commit, const std::string& file) const;
  bool is_marked_absent(const std::string& commit, const std::string& file) const;
  bool has_blob(const std::string& blob) const;
  // The saved list of a commit's files. Absent also if it is damaged or of another version.
  std::optional<HubTree> tree_of(const std::string& commit) const;
  HubTree files_of(const std::string& commit) const;

  // These three only save later requests, so they pass over a cache that is read-only.
  void set_commit(const std::string& revision, const std::string& commit) const;
  void mark_absent(const std::string& commit, const std::string& file) const;
  void save_tree(const std::string& commit, std::string_view members) const;  // Of its "files".

  // Where every run of ours downloads a blob to. Python's clients use other names, as they do not write in
  // order.
  std::filesystem::path shared_incomplete(const std::string& blob) const;
  // A name to download to that no other process has, and the step that makes it the blob.
  std::filesystem::path new_incomplete(const std::string& blob) const;
  void complete(const std::filesystem::path& incomplete, const std::string& blob) const;
  std::filesystem::path link(const std::string& commit, const std::string& file,
                             const std::string& blob) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace inferometer::remote
