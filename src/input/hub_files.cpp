#include "input/hub_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "input/file_names.hpp"
#include "input/files.hpp"

namespace inferometer::input {
namespace {

constexpr std::string_view scheme = "hf://datasets/";

using Files = std::vector<std::string>;

struct HubName {
  remote::RepositoryId id{.kind = remote::RepositoryId::Kind::dataset};
  std::string root;  // The name as written, up to the path.
  std::string path;
};

HubName parse(const std::string& name) {
  const std::vector<std::string> parts =
      split_path(name.starts_with(scheme) ? name.substr(scheme.size()) : "");
  if (parts.size() < 2) {
    throw Error{Diagnostic{.file = name,
                           .problem = "this does not name a dataset on the hub",
                           .hint = "write hf://datasets/OWNER/NAME[@REVISION][/PATH]"}};
  }
  HubName parsed;
  std::string repository = parts[0] + '/' + parts[1];
  std::size_t next = 2;
  // The hub's own revisions have slashes: refs/convert/parquet, refs/pr/7.
  if (repository.ends_with("@refs") && parts.size() >= 4) {
    for (; next < 4; ++next) repository += '/' + parts[next];
  }
  for (; next < parts.size(); ++next) parsed.path += (parsed.path.empty() ? "" : "/") + parts[next];
  parsed.root = std::string{scheme} + repository;
  const std::size_t at = repository.find('@');
  parsed.id.name = repository.substr(0, at);
  if (at == std::string::npos) return parsed;
  std::string& revision = parsed.id.revision = repository.substr(at + 1);
  for (std::size_t slash = 0; (slash = lower_case(revision).find("%2f")) != std::string::npos;) {
    revision.replace(slash, 3, "/");
  }
  if (revision == "~parquet") revision = "refs/convert/parquet";
  return parsed;
}

struct Repositories {
  std::mutex mutex;
  std::map<std::pair<std::string, std::string>, remote::HubRepository> by_revision;
};

Repositories& repositories() {
  // Never destroyed, as OpenSSL may have shut down before it could close its connections.
  static auto* const all = new Repositories;
  return *all;
}

auto with_repository(const HubName& name, const auto& use) {
  const std::scoped_lock lock{repositories().mutex};
  const auto entry = repositories().by_revision.try_emplace({name.id.name, name.id.revision},
                                                            remote::hub_settings_from_environment(), name.id);
  return use(entry.first->second);
}

Files all_files(const HubName& name) {
  return with_repository(name, [](remote::HubRepository& repository) {
    Files files;
    for (const auto& [path, size] : repository.list()) files.push_back(path);
    return files;
  });
}

Files those(Files files, const auto& keep) {
  std::erase_if(files, [&](const std::string& file) { return !keep(file); });
  return files;
}

Files under(const std::string& root, Files files) {
  for (std::string& file : files) file = fmt::format("{}/{}", root, file);
  return files;
}

std::string some_of(const auto& names) {
  constexpr std::size_t most = 6;
  std::string text;
  std::size_t count = 0;
  for (const std::string& name : names) {
    if (count++ == most) return fmt::format("{} and {} more", text, names.size() - most);
    text += (text.empty() ? "" : ", ") + name;
  }
  return text;
}

[[noreturn]] void fail_to_find(const std::string& name, std::string problem, const Files& all) {
  const Files data = those(all, is_data_file);
  throw Error{Diagnostic{.file = name,
                         .problem = std::move(problem),
                         .hint = data.empty() ? "" : "its data files are " + some_of(data)}};
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

// Splits are different data, and configs and formats often the same data again: none is mixed unasked.
void refuse_mixture(const std::string& name, const std::string& root, const Files& files, bool one_folder) {
  const auto refuse_several = [&](std::string_view kinds, const auto& kind_of) {
    std::set<std::string> found;
    for (const std::string& file : files) found.insert(kind_of(file));
    if (found.size() < 2) return;
    const auto train = std::ranges::find(files, "train", split_of);
    const std::string& example = train == files.end() ? files.front() : *train;
    throw Error{
        Diagnostic{.file = name,
                   .problem = fmt::format("this has data files of several {}: {}", kinds, some_of(found)),
                   .hint = fmt::format("choose among them, as in {}/{}; {}/** reads them all", root,
                                       glob_of_shards(example), root)}};
  };
  refuse_several("splits",
                 [](const std::string& file) { return split_of(file).empty() ? "(none)" : split_of(file); });
  if (one_folder) refuse_several("folders", [](const std::string& file) { return "/" + folder_of(file); });
  refuse_several("formats", data_extension);
}

Files list_hub_folder(const std::string& name, const HubName& parsed, const Files& all) {
  const std::string prefix = parsed.path.empty() ? "" : parsed.path + '/';
  Files files;
  for (const std::string& file : all) {
    if (file.starts_with(prefix) && is_data_file(file.substr(prefix.size())))
      files.push_back(file.substr(prefix.size()));
  }
  if (files.empty()) {
    fail_to_find(
        name,
        prefix.empty() ? "the dataset has no data files" : "the dataset has no such file or folder of data",
        all);
  }
  const std::string root = prefix.empty() ? parsed.root : parsed.root + '/' + parsed.path;
  refuse_mixture(name, root, files, prefix.empty());
  return under(root, std::move(files));
}

}  // namespace

std::vector<std::string> list_hub_path(const std::string& name) {
  const HubName parsed = parse(name);
  // One file needs no listing, which not every mirror or cache has.
  if (is_data_file(parsed.path) && !is_glob(parsed.path) &&
      with_repository(parsed,
                      [&](remote::HubRepository& repository) { return repository.has(parsed.path); })) {
    return {name};
  }
  const Files all = all_files(parsed);
  if (std::ranges::binary_search(all, parsed.path)) return {name};
  if (!is_glob(parsed.path)) return list_hub_folder(name, parsed, all);
  Files files = those(all, [&](const std::string& file) { return is_chosen_by(parsed.path, file); });
  if (files.empty()) fail_to_find(name, "no file matches this pattern", all);
  return under(parsed.root, std::move(files));
}

std::vector<std::string> list_hub_files(const HubDataset& dataset) {
  const std::string name = std::string{scheme} + dataset.name;
  if (!dataset.glob.empty()) return list_hub_path(name + '/' + dataset.glob);
  const HubName parsed = parse(name);
  const Files all = all_files(parsed);
  const Files data = those(all, is_data_file);
  Files in_config = those(data, [&](const std::string& file) {
    return dataset.config.empty() || ('/' + file).find('/' + dataset.config + '/') != std::string::npos;
  });
  if (in_config.empty() && dataset.config == "default") in_config = data;
  if (in_config.empty() && !dataset.config.empty()) {
    fail_to_find(name, fmt::format("the dataset has no config \"{}\"", dataset.config), all);
  }
  Files files = those(in_config, [&](const std::string& file) { return split_of(file) == dataset.split; });
  // Files that name no split are the training split.
  const auto names_none = [](const std::string& file) { return split_of(file).empty(); };
  if (dataset.split == "train" && std::ranges::all_of(in_config, names_none)) files = in_config;
  if (files.empty()) fail_to_find(name, fmt::format("the dataset has no split \"{}\"", dataset.split), all);
  refuse_mixture(name, parsed.root, files, dataset.config.empty());
  return under(parsed.root, std::move(files));
}

remote::HubFile open_hub_file(const std::string& name) {
  const HubName parsed = parse(name);
  if (parsed.path.empty())
    throw Error{Diagnostic{.file = name, .problem = "this is a whole dataset, where one file is needed"}};
  auto file = with_repository(
      parsed, [&](remote::HubRepository& repository) { return repository.open(parsed.path); });
  if (!file) throw Error{Diagnostic{.file = name, .problem = "the dataset has no such file"}};
  return std::move(*file);
}

std::optional<std::uint64_t> hub_file_size(const std::string& name) {
  const HubName parsed = parse(name);
  return with_repository(
      parsed, [&](const remote::HubRepository& repository) { return repository.size_of(parsed.path); });
}

}  // namespace inferometer::input
