#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

// Lists of a repository's files, as the hub sends them and as huggingface_hub saves them.
namespace inferometer::remote {

using HubTree = std::map<std::string, std::uint64_t>;  // Each file's path and size.

// Absent if `saved` is damaged or of another version.
std::optional<HubTree> read_saved_tree(std::string_view saved);

class HubTreePages {
 public:
  // False if `page` is not a list of files.
  bool add(std::string_view page);
  std::string saved() const;

 private:
  std::string members_;
};

// The commit that an answer about a revision names, or nothing.
std::string commit_in(std::string_view answer);

// The target of rel="next" in a Link header, or nothing.
std::string next_link(std::string_view header);

}  // namespace inferometer::remote
