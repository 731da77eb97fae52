#include "remote/hub.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/log.hpp"
#include "core/secrets.hpp"
#include "core/text.hpp"
#include "remote/url.hpp"

namespace inferometer::remote {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t announced_download_bytes = 1'000'000;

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

// Removes a download that did not become a blob.
struct Leftover {
  fs::path path;

  ~Leftover() {
    std::error_code ignored;
    fs::remove(path, ignored);
  }
};

}  // namespace

bool is_repository_name(std::string_view name) {
  const std::string framed = fmt::format("/{}/", name);
  const auto holds = [&](std::string_view part) { return framed.find(part) != std::string::npos; };
  return name.size() <= 193 && percent_encode(name, "/") == name && std::ranges::count(name, '/') <= 1 &&
         std::ranges::none_of(std::array{"~", "//", "--", "..", "/.", "./", "/-", "-/"}, holds);
}

HubRepository::HubRepository(HubSettings settings, RepositoryId id)
    : settings_{std::move(settings)},
      id_{std::move(id)},
      cache_{settings_.cache / folder_name(id_)},
      client_{settings_} {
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

std::optional<fs::path> HubRepository::find(const std::string& file) {
  std::optional<fs::path> path = find_if_known(file);
  if (path || !cut_off_ || is_absent(file)) return path;
  throw Error{Diagnostic{.file = id_.name,
                         .problem = fmt::format("{} is not in the cache, and {}", file, cut_off_->problem),
                         .hint = cut_off_->hint}};
}

std::optional<fs::path> HubRepository::find_if_known(const std::string& file) {
  if (!is_inner_path(file)) throw Error{fmt::format("\"{}\" is not a path inside {}", file, id_.name)};
  if (std::optional<fs::path> path = cache_.find(commit_, file)) return path;
  if (cut_off_ || is_absent(file)) return std::nullopt;
  return ask_hub(file);
}

bool HubRepository::is_absent(const std::string& file) const {
  return absent_.contains(file) || cache_.is_marked_absent(commit_, file);
}

std::optional<fs::path> HubRepository::ask_hub(const std::string& file) {
  const std::string url =
      fmt::format("{}/{}{}/resolve/{}/{}", settings_.endpoint, is_dataset(id_) ? "datasets/" : "", id_.name,
                  percent_encode(commit_.empty() ? id_.revision : commit_), percent_encode(file, "/"));
  const std::string cached_commit = commit_.empty() ? cache_.commit_of(id_.revision) : commit_;
  const bool cache_will_do = cache_.find(cached_commit, file) || cache_.is_marked_absent(cached_commit, file);
  const HubFileInfo info = cache_will_do ? client_.check(url, cached_commit) : client_.describe(url);

  const std::string_view code = info.reply.header("X-Error-Code");
  if (code == "RevisionNotFound") {
    throw Error{Diagnostic{.file = id_.name, .problem = fmt::format("has no revision \"{}\"", id_.revision)}};
  }
  if (code == "EntryNotFound" && is_commit(info.commit)) {
    commit_ = info.commit;
    cache_.mark_absent(commit_, file);
    cache_.set_commit(id_.revision, commit_);
  }
  // A mirror's bare 404 gets no marker, as the hub itself may have the file.
  if (code == "EntryNotFound" || (info.reply.status == 404 && code.empty() && !cache_will_do)) {
    absent_.insert(file);
    return std::nullopt;
  }
  if (info.found() && is_commit(info.commit)) {
    std::optional<fs::path> path = cache_.find(info.commit, file);
    if (!path) path = download(file, info);
    // Only now, or a failed download would leave the revision pointing away from the copy that works.
    commit_ = info.commit;
    cache_.set_commit(id_.revision, commit_);
    return path;
  }
  use_cache_alone(explain(info.reply));
  if (cache_will_do) log::info(fmt::format("using the cached {}, as {}", id_.name, cut_off_->problem));
  return cache_.find(commit_, file);
}

fs::path HubRepository::download(const std::string& file, const HubFileInfo& info) {
  const auto failure = [&](const Diagnostic& reason) {
    return Error{Diagnostic{.file = id_.name,
                            .problem = fmt::format("cannot download {}: {}", file, reason.problem),
                            .hint = reason.hint}};
  };
  if (!is_blob_name(info.etag))
    throw failure({.problem = "the hub gave no usable ETag", .hint = "check HF_ENDPOINT"});
  if (!cache_.has_blob(info.etag)) {
    if (info.size >= announced_download_bytes) {
      log::info(fmt::format("downloading {} of {} ({:.1f} MB)", file, id_.name,
                            static_cast<double>(*info.size) / 1e6));
    }
    const Leftover incomplete{cache_.new_incomplete(info.etag)};
    const HttpResponse reply = client_.download(info, incomplete.path);
    if (!reply.ok()) {
      const std::string cause = reply.failure ? reply.problem : fmt::format("HTTP {}", reply.status);
      throw failure({.problem = fmt::format("{}: {}", origin_of(info.download_url), cause)});
    }
    cache_.complete(incomplete.path, info.etag);
  }
  return cache_.link(info.commit, file, info.etag);
}

void HubRepository::use_cache_alone(Diagnostic reason) {
  cut_off_ = std::move(reason);
  if (commit_.empty()) commit_ = cache_.commit_of(id_.revision);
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
