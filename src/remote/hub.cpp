#include "remote/hub.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/json_text.hpp"
#include "base/log.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "remote/documents.hpp"
#include "url/url.hpp"

namespace inferometer::remote {
namespace {

namespace fs = std::filesystem;

constexpr int max_tree_pages = 2000;

bool is_dataset(const RepositoryId& id) { return id.kind == RepositoryId::Kind::dataset; }

std::string folder_name(const RepositoryId& id) {
  std::string name = id.name;
  if (const std::size_t slash = name.find('/'); slash != std::string::npos) name.replace(slash, 1, "--");
  return (is_dataset(id) ? "datasets--" : "models--") + name;
}

Diagnostic explain_refusal(const HttpResponse& reply, const std::string& name, bool has_token) {
  if (reply.header("X-Error-Code") == "GatedRepo") {
    return {.problem = has_token ? "the repository is gated, and the token's account has no access"
                                 : "the repository is gated, and no token is set",
            .hint = fmt::format(
                "ask for access on the hub's page of {}, and set HF_TOKEN to a token of that account", name)};
  }
  if (has_token) {
    return {.problem = "the repository does not exist, or the token does not give access to it",
            .hint = "check the name, and that the token is valid and may read the repository"};
  }
  return {.problem = "the repository does not exist, or is private",
          .hint = "check the name; for a private repository, set HF_TOKEN"};
}

std::optional<fs::path> once_whole(const std::optional<HubFile>& file) {
  if (!file) return std::nullopt;
  return file->download ? file->download->wait_until_cached() : file->cached;
}

// Adds one page of the hub's list to `tree`, and to the `members` that huggingface_hub would save. False if
// it is not a list of files.
bool add_files(std::string_view page, HubTree& tree, std::string& members) {
  const json::Value entries = json::try_parse(page).value_or(json::Value{});
  for (const json::Value& entry : entries.children) {
    if (!entry["type"].is_text()) return false;
    if (entry["type"].text != "file") continue;
    const std::string path = text_of(entry["path"]);
    const std::optional<std::int64_t> size = entry["size"].integer();
    if (!is_inner_path(path) || !size) return false;
    json::Value file;
    file.put("blob_id", json::text(text_of(entry["oid"])));
    if (const json::Value& lfs = entry["lfs"]; lfs.is_object()) {
      if (!file.put("lfs_sha256", lfs["oid"]).is_text() || !file.put("lfs_size", lfs["size"]).is_number())
        return false;
    }
    file.put("size", entry["size"]);
    if (entry["xetHash"].is_text()) file.put("xet_hash", entry["xetHash"]);
    tree[path] = static_cast<std::uint64_t>(*size);
    members += fmt::format("{}{}: {}", members.empty() ? "" : ",\n", json_string(path), file.compact());
  }
  return entries.is_list();
}

// The target of rel="next" in a Link header, or nothing.
std::string next_link(std::string_view header) {
  for (std::size_t open = header.find('<'); open != npos;) {
    const std::size_t close = header.find('>', open);
    if (close == npos) break;
    const std::size_t following = header.find('<', close);
    const std::string_view details = header.substr(close, following - close);
    if (details.find("rel=\"next\"") != npos || details.find("rel=next") != npos) {
      return std::string{header.substr(open + 1, close - open - 1)};
    }
    open = following;
  }
  return "";
}

}  // namespace

bool is_repository_name(std::string_view name) {
  const std::string framed = fmt::format("/{}/", name);
  const auto holds = [&](std::string_view part) { return framed.find(part) != std::string::npos; };
  return name.size() <= 193 && percent_encoded(name, "/") == name && std::ranges::count(name, '/') <= 1 &&
         std::ranges::none_of(std::array{"~", "//", "--", "..", "/.", "./", "/-", "-/"}, holds);
}

HubRepository::HubRepository(HubSettings settings, RepositoryId id, std::stop_token stop)
    : settings_{std::move(settings)},
      id_{std::move(id)},
      cache_{settings_.cache / folder_name(id_)},
      client_{settings_, std::move(stop)} {
  if (!is_repository_name(id_.name)) {
    throw Error{fmt::format("\"{}\" is not the name of a hub repository", id_.name),
                "write it as OWNER/NAME"};
  }
  if (!is_inner_path(id_.revision)) throw Error{fmt::format("\"{}\" is not a revision", id_.revision)};
  if (is_commit(id_.revision)) commit_ = id_.revision;
  if (settings_.offline) {
    use_cache_alone(
        {.problem = "offline mode is on",
         .hint = "unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE, or set HF_HOME to a cache that has it"});
  }
}

std::optional<fs::path> HubRepository::find(const std::string& file) { return once_whole(open(file)); }

std::optional<fs::path> HubRepository::find_if_known(const std::string& file) {
  return is_known(file) ? once_whole(fetch(file)) : std::nullopt;
}

std::optional<HubFile> HubRepository::open(const std::string& file) {
  return has(file) ? std::optional{fetch(file)} : std::nullopt;
}

bool HubRepository::has(const std::string& file) {
  if (is_known(file)) return true;
  if (!cut_off_ || is_absent(file)) return false;
  fail(fmt::format("{} is not in the cache, and {}", file, cut_off_->problem), cut_off_->hint);
}

bool HubRepository::is_known(const std::string& file) {
  if (!is_inner_path(file)) throw Error{fmt::format("\"{}\" is not a path inside {}", file, id_.name)};
  if (described_.contains(file) || cache_.find(commit_, file)) return true;
  if (cut_off_ || is_absent(file)) return false;
  return ask_hub(file);
}

bool HubRepository::is_absent(const std::string& file) const {
  return absent_.contains(file) || cache_.is_marked_absent(commit_, file);
}

std::optional<std::uint64_t> HubRepository::size_of(const std::string& file) const {
  if (tree_ && tree_->contains(file)) return tree_->at(file);
  if (described_.contains(file)) return described_.at(file).info.size;
  const std::optional<fs::path> path = is_inner_path(file) ? cache_.find(commit_, file) : std::nullopt;
  return path ? std::optional{fs::file_size(*path)} : std::nullopt;
}

std::string HubRepository::file_url(const std::string& file) const {
  return fmt::format("{}/{}{}/resolve/{}/{}", settings_.endpoint, is_dataset(id_) ? "datasets/" : "",
                     id_.name, percent_encoded(commit_.empty() ? id_.revision : commit_),
                     percent_encoded(file, "/"));
}

std::string HubRepository::api_url(std::string_view route) const {
  return fmt::format("{}/api/{}/{}/{}/{}", settings_.endpoint, is_dataset(id_) ? "datasets" : "models",
                     id_.name, route, percent_encoded(commit_.empty() ? id_.revision : commit_));
}

void HubRepository::check_revision(const HttpResponse& reply) const {
  if (reply.header("X-Error-Code") == "RevisionNotFound")
    fail(fmt::format("has no revision \"{}\"", id_.revision));
}

void HubRepository::fail(std::string problem, std::string hint) const {
  throw Error{Diagnostic{.file = id_.name, .problem = std::move(problem), .hint = std::move(hint)}};
}

bool HubRepository::ask_hub(const std::string& file) {
  const std::string cached_commit = commit_.empty() ? cache_.commit_of(id_.revision) : commit_;
  const bool cache_will_do = cache_.find(cached_commit, file) || cache_.is_marked_absent(cached_commit, file);
  const HubFileInfo info = client_.describe(file_url(file), cache_will_do ? cached_commit : "");

  check_revision(info.reply);
  const std::string_view code = info.reply.header("X-Error-Code");
  if (code == "EntryNotFound" && is_commit(info.commit)) {
    commit_ = info.commit;
    cache_.mark_absent(commit_, file);
    cache_.set_commit(id_.revision, commit_);
  }
  // A mirror's bare 404 gets no marker, as the hub itself may have the file.
  if (code == "EntryNotFound" || (info.reply.status == 404 && code.empty() && !cache_will_do)) {
    absent_.insert(file);
    return false;
  }
  if (info.found() && is_commit(info.commit)) {
    commit_ = info.commit;
    described_[file].info = info;
    return true;
  }
  use_cache_alone(explain(info.reply), cache_will_do);
  return cache_.find(commit_, file).has_value();
}

HubFile HubRepository::fetch(const std::string& file) {
  const std::optional<fs::path> path = cache_.find(commit_, file);
  if (path && !described_.contains(file)) return {.cached = *path};
  auto& [info, running, announced] = described_[file];
  if (!path && !is_blob_name(info.etag))
    fail(fmt::format("cannot download {}: the hub gave no usable ETag", file), "check HF_ENDPOINT");
  // The revision moves last, or a failed download would leave it pointing away from the copy that works.
  const auto enter = [cache = cache_, revision = id_.revision, commit = commit_, file, blob = info.etag] {
    std::optional<fs::path> entered = cache.find(commit, file);
    if (!entered) entered = cache.link(commit, file, blob);
    cache.set_commit(revision, commit);
    return *entered;
  };
  if (path || cache_.has_blob(info.etag)) return {.cached = enter()};
  std::shared_ptr<HubDownload> download = running.lock();
  if (!download) {
    // Not the address in storage that the hub just named, whose signature may expire before a resumption.
    download = std::make_shared<HubDownload>(settings_, cache_,
                                             HubDownload::Order{.repository = id_.name,
                                                                .file = file,
                                                                .url = file_url(file),
                                                                .blob = info.etag,
                                                                .size = info.size,
                                                                .announce = !std::exchange(announced, true),
                                                                .enter = enter});
    running = download;
  }
  return {.download = download};
}

const HubTree& HubRepository::list() {
  if (tree_) return *tree_;
  if (commit_.empty() && !cut_off_) ask_commit();
  tree_ = cache_.tree_of(commit_);
  if (!tree_ && !cut_off_) tree_ = ask_tree();
  if (!tree_) tree_ = list_cache();
  // Lets a run with no hub find files that were fetched by their commit.
  if (!is_cached()) cache_.set_commit(id_.revision, commit_);
  return *tree_;
}

void HubRepository::ask_commit() {
  const bool cache_will_do = is_cached();
  const HttpResponse reply = client_.ask(api_url("revision") + "?expand=sha", cache_will_do);
  check_revision(reply);
  const std::string commit = text_of(json_object(reply.ok() ? reply.body : "")["sha"]);
  if (is_commit(commit)) commit_ = commit;
  if (commit_.empty()) use_cache_alone(explain(reply), cache_will_do);
}

std::optional<HubTree> HubRepository::ask_tree() {
  HubTree tree;
  std::string members;
  std::string url = api_url("tree") + "?recursive=true";
  for (int count = 0; !url.empty(); ++count) {
    if (count == max_tree_pages)
      fail(fmt::format("its list of files is over the limit of {} pages", with_commas(max_tree_pages)),
           "name one file");
    const HttpResponse reply = client_.ask(url);
    check_revision(reply);
    if (!reply.ok() || !add_files(reply.body, tree, members)) {
      use_cache_alone(reply.ok() ? Diagnostic{.problem = "the hub's list of files cannot be read",
                                              .hint = "check HF_ENDPOINT"}
                                 : explain(reply));
      return std::nullopt;
    }
    const std::string next = next_link(reply.header("Link"));
    url = next.empty() ? next : resolve_url(url, next);
  }
  cache_.save_tree(commit_, members);
  return tree;
}

HubTree HubRepository::list_cache() const {
  const Diagnostic reason = cut_off_.value_or(Diagnostic{});
  HubTree tree = commit_.empty() ? HubTree{} : cache_.files_of(commit_);
  if (tree.empty()) fail("is not in the cache, and " + reason.problem, reason.hint);
  log::warning({.file = id_.name,
                .problem = fmt::format("using the {} in the cache, which may not be all, as {}",
                                       count_of(tree.size(), "file"), reason.problem)});
  return tree;
}

void HubRepository::use_cache_alone(Diagnostic reason, bool says_so) {
  cut_off_ = std::move(reason);
  if (commit_.empty()) commit_ = cache_.commit_of(id_.revision);
  if (says_so) log::info(fmt::format("using the cached {}, as {}", id_.name, cut_off_->problem));
}

Diagnostic HubRepository::explain(const HttpResponse& reply) const {
  const std::string hub = origin_of(settings_.endpoint);
  if (reply.failure == HttpFailure::tls) {
    return {.problem = fmt::format("TLS with {} failed: {}", hub, reply.problem),
            .hint = "if a proxy signs your traffic, set SSL_CERT_FILE to its authority's certificate"};
  }
  if (reply.failure) {
    return {.problem = fmt::format("{} is unreachable: {}", hub, reply.problem),
            .hint = "check the network, https_proxy and HF_ENDPOINT, or use a local copy"};
  }
  const std::string_view code = reply.header("X-Error-Code");
  if (code == "GatedRepo" || code == "RepoNotFound" || reply.status == 401) {
    return explain_refusal(reply, id_.name, !settings_.token.empty());
  }
  if (reply.status < 400) {
    return {.problem = fmt::format("{} does not answer as a hub does: it names no commit", hub),
            .hint = "check HF_ENDPOINT and https_proxy"};
  }
  std::string message{reply.header("X-Error-Message")};
  redact(message, {&settings_.token, 1});
  return {.problem = fmt::format("{} answered HTTP {}{}{}", hub, reply.status, message.empty() ? "" : ": ",
                                 excerpt(message, 200)),
          .hint = reply.status == 429 ? "try again later, or set HF_TOKEN for a higher rate limit" : ""};
}

}  // namespace inferometer::remote
