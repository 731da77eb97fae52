#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "remote/hub_cache.hpp"
#include "remote/hub_client.hpp"
#include "remote/hub_download.hpp"

namespace inferometer::remote {

struct RepositoryId {
  enum class Kind : std::uint8_t { model, dataset };

  Kind kind = Kind::model;
  std::string name;  // "OWNER/NAME", or an old one with no owner.
  std::string revision = "main";
};

bool is_repository_name(std::string_view name);

// One of the two is set.
struct HubFile {
  std::filesystem::path cached;
  std::shared_ptr<HubDownload> download;
};

// Files of a Hugging Face repository, through the cache that Python's clients use. The hub is asked once
// which commit the revision is, and after that only for files that the cache lacks. For one thread at a time.
class HubRepository {
 public:
  // `stop` ends the questions to the hub; StopWaitingOn ends the wait for a download.
  HubRepository(HubSettings settings, RepositoryId id, std::stop_token stop = {});

  // The file on disk; absent if the hub has no such file. An Error names what kept us from knowing.
  std::optional<std::filesystem::path> find(const std::string& file);

  // As find, but does not wait for the download, which all who open the file share.
  std::optional<HubFile> open(const std::string& file);

  // Starts no download.
  bool has(const std::string& file);

  // Every file of the revision.
  const HubTree& list();

  // If the cache or an earlier answer tells it. Asks nobody.
  std::optional<std::uint64_t> size_of(const std::string& file) const;

  // For a file that few repositories have: when the hub cannot be asked, not cached counts as absent.
  std::optional<std::filesystem::path> find_if_known(const std::string& file);

  // False after a mirror's bare 404, which does not say whether the file or the repository is missing.
  bool known_to_exist() const { return !commit_.empty(); }

  // Whether the revision has been fetched before. Asks nobody.
  bool is_cached() const { return !cache_.commit_of(id_.revision).empty(); }

 private:
  struct Described {
    HubFileInfo info;
    std::weak_ptr<HubDownload> download;
    bool announced = false;
  };

  bool is_known(const std::string& file);
  bool ask_hub(const std::string& file);
  HubFile fetch(const std::string& file);
  void ask_commit();
  std::optional<HubTree> ask_tree();
  HubTree list_cache() const;
  std::string file_url(const std::string& file) const;
  std::string api_url(std::string_view route) const;
  void check_revision(const HttpResponse& reply) const;
  [[noreturn]] void fail(std::string problem, std::string hint = {}) const;
  void use_cache_alone(Diagnostic reason, bool says_so = false);
  Diagnostic explain(const HttpResponse& reply) const;
  bool is_absent(const std::string& file) const;

  HubSettings settings_;
  RepositoryId id_;
  HubCache cache_;
  HubClient client_;
  std::string commit_;                 // Empty until the revision is resolved.
  std::optional<Diagnostic> cut_off_;  // Why the hub is not asked any more.
  std::set<std::string> absent_;
  std::map<std::string, Described> described_;
  std::optional<HubTree> tree_;
};

}  // namespace inferometer::remote
