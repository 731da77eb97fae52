#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/error.hpp"
#include "remote/hub_cache.hpp"
#include "remote/hub_client.hpp"
#include "remote/hub_settings.hpp"

namespace inferometer::remote {

struct RepositoryId {
  enum class Kind : std::uint8_t { model, dataset };

  Kind kind = Kind::model;
  std::string name;  // "OWNER/NAME", or an old one with no owner.
  std::string revision = "main";
};

bool is_repository_name(std::string_view name);

// Files of a Hugging Face repository, through the cache that Python's clients use. The hub is asked once
// which commit the revision is, and after that only for files that the cache lacks. For one thread at a time.
class HubRepository {
 public:
  HubRepository(HubSettings settings, RepositoryId id);

  // The file on disk; absent if the hub has no such file. An Error names what kept us from knowing.
  std::optional<std::filesystem::path> find(const std::string& file);

  // For a file that few repositories have: when the hub cannot be asked, not cached counts as absent.
  std::optional<std::filesystem::path> find_if_known(const std::string& file);

  // False after a mirror's bare 404, which does not say whether the file or the repository is missing.
  bool known_to_exist() const { return !commit_.empty(); }

  // Whether the revision has been fetched before. Asks nobody.
  bool is_cached() const { return !cache_.commit_of(id_.revision).empty(); }

 private:
  std::optional<std::filesystem::path> ask_hub(const std::string& file);
  std::filesystem::path download(const std::string& file, const HubFileInfo& info);
  void use_cache_alone(Diagnostic reason);
  Diagnostic explain(const HttpResponse& reply) const;
  bool is_absent(const std::string& file) const;

  HubSettings settings_;
  RepositoryId id_;
  HubCache cache_;
  HubClient client_;
  std::string commit_;                 // Empty until the revision is resolved.
  std::optional<Diagnostic> cut_off_;  // Why the hub is not asked any more.
  std::set<std::string> absent_;
};

}  // namespace inferometer::remote
