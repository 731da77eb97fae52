#include "remote/hub_cache.hpp"

#include <fmt/core.h>

#include <random>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "json/value.hpp"
#include "url/url.hpp"

namespace inferometer::remote {
namespace {

namespace fs = std::filesystem;

// False also for a link whose blob was deleted.
bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

void check(const std::error_code& error, const fs::path& path) {
  if (!error) return;
  throw Error{Diagnostic{.file = path.string(),
                         .problem = "cannot write to the hub's cache: " + error.message(),
                         .hint = "set HF_HOME to a folder that can be written to"}};
}

void make_parent(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  check(error, path.parent_path());
}

void write_if_possible(const fs::path& path, std::string_view content) {
  try {
    make_parent(path);
    replace_file(path, content);
  } catch (const Error& error) {
    log::debug(error.what());
  }
}

}  // namespace

bool is_commit(std::string_view text) {
  return text.size() == 40 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_blob_name(std::string_view text) {
  return !text.empty() && text.size() <= 200 && text.front() != '.' && percent_encoded(text, "=+:") == text;
}

bool is_inner_path(std::string_view text) {
  const std::string framed = fmt::format("/{}/", text);
  const auto holds = [&](std::string_view part) { return framed.find(part) != std::string::npos; };
  return !holds("//") && !holds("/./") && !holds("/../") && !holds({"\0", 1});
}

std::string HubCache::commit_of(const std::string& revision) const {
  if (is_commit(revision)) return revision;
  const fs::path path = folder_ / "refs" / revision;
  const std::string commit{is_file(path) ? trim(read_file(path, 4096)) : ""};
  return is_commit(commit) ? commit : std::string{};
}

std::optional<fs::path> HubCache::find(const std::string& commit, const std::string& file) const {
  fs::path path = folder_ / "snapshots" / commit / file;
  if (commit.empty() || !is_file(path)) return std::nullopt;
  return path;
}

bool HubCache::is_marked_absent(const std::string& commit, const std::string& file) const {
  return !commit.empty() && is_file(folder_ / ".no_exist" / commit / file);
}

bool HubCache::has_blob(const std::string& blob) const { return is_file(folder_ / "blobs" / blob); }

std::optional<HubTree> HubCache::tree_of(const std::string& commit) const {
  const fs::path path = folder_ / "trees" / (commit + ".json");
  constexpr std::size_t most = std::size_t{256} << 20U;
  const auto saved = json::try_parse(is_file(path) ? read_file(path, most) : "", {.max_values = most});
  if (!saved || (*saved)["format_version"].integer() != 1 || !(*saved)["files"].is_object())
    return std::nullopt;
  HubTree tree;
  for (const json::Value& file : (*saved)["files"].children) {
    const std::optional<std::int64_t> size = file["size"].integer();
    if (!size) return std::nullopt;
    tree[file.key] = static_cast<std::uint64_t>(*size);
  }
  return tree;
}

HubTree HubCache::files_of(const std::string& commit) const {
  const fs::path snapshot = folder_ / "snapshots" / commit;
  HubTree files;
  std::error_code ignored;
  for (const fs::path& path : fs::recursive_directory_iterator{snapshot, ignored}) {
    if (is_file(path)) files[path.lexically_relative(snapshot)] = fs::file_size(path);
  }
  return files;
}

void HubCache::save_tree(const std::string& commit, std::string_view members) const {
  write_if_possible(folder_ / "trees" / (commit + ".json"),
                    fmt::format("{{\"format_version\": 1, \"files\": {{\n{}\n}}}}\n", members));
}

void HubCache::set_commit(const std::string& revision, const std::string& commit) const {
  if (!is_commit(revision) && commit_of(revision) != commit)
    write_if_possible(folder_ / "refs" / revision, commit);
}

void HubCache::mark_absent(const std::string& commit, const std::string& file) const {
  write_if_possible(folder_ / ".no_exist" / commit / file, "");
}

fs::path HubCache::shared_incomplete(const std::string& blob) const {
  fs::path path = folder_ / "blobs" / (blob + ".inferometer.incomplete");
  make_parent(path);
  return path;
}

fs::path HubCache::new_incomplete(const std::string& blob) const {
  // Not the process id, which containers that share a volume have in common.
  fs::path path = folder_ / "blobs" / fmt::format("{}.{:08x}.incomplete", blob, std::random_device{}());
  make_parent(path);
  return path;
}

void HubCache::complete(const fs::path& incomplete, const std::string& blob) const {
  std::error_code error;
  fs::rename(incomplete, folder_ / "blobs" / blob, error);
  check(error, incomplete);
}

fs::path HubCache::link(const std::string& commit, const std::string& file, const std::string& blob) const {
  fs::path path = folder_ / "snapshots" / commit / file;
  const fs::path target = folder_ / "blobs" / blob;
  const fs::path incomplete = new_incomplete(blob);
  make_parent(path);
  std::error_code error;
  fs::create_symlink(target.lexically_relative(path.parent_path()), incomplete, error);
  if (error) fs::copy_file(target, incomplete, error);  // Some mounted buckets have no links.
  if (!error) fs::rename(incomplete, path, error);
  check(error, path);
  return path;
}

}  // namespace inferometer::remote
