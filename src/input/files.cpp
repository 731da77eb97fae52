#include "input/files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "input/file_names.hpp"
#include "input/hub_files.hpp"

namespace inferometer::input {
namespace {

namespace fs = std::filesystem;

void refuse_loop(const fs::path& folder, const fs::path& inner) {
  for (fs::path above = inner; !above.empty();) {
    above = above.parent_path();
    std::error_code ignored;
    if (fs::equivalent(folder / inner, folder / above / ".", ignored)) {
      throw Error{Diagnostic{.file = (folder / inner).string(),
                             .problem = "this link leads back to a folder above it"}};
    }
  }
}

// Adds the files under `folder / inner`, as paths from `folder`. Of its folders, only those that `enter`
// takes.
void walk(const fs::path& folder, const fs::path& inner, const auto& enter, std::vector<std::string>& found) {
  const fs::path here = folder / inner;
  refuse_loop(folder, inner);
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator{here.empty() ? "." : here, error}) {
    const fs::path path = inner / entry.path().filename();
    std::error_code ignored;  // A broken link counts as a file, so that opening it says what is wrong.
    if (!entry.is_directory(ignored)) {
      found.push_back(path.string());
    } else if (enter(path)) {
      walk(folder, path, enter, found);
    }
  }
  if (error) throw Error{Diagnostic{.file = here.string(), .problem = "cannot list: " + error.message()}};
}

std::vector<std::string> in_order_under(const fs::path& folder, std::vector<std::string> files) {
  std::ranges::sort(files);
  for (std::string& file : files) file = folder / file;
  return files;
}

std::vector<std::string> list_folder(const std::string& folder) {
  std::vector<std::string> files;
  walk(folder, {}, [](const fs::path& inner) { return !inner.filename().string().starts_with('.'); }, files);
  std::erase_if(files, [](const std::string& file) { return !is_data_file(file); });
  if (files.empty()) {
    throw Error{
        Diagnostic{.file = folder,
                   .problem = "this folder has no data files",
                   .hint = "they end in .json, .jsonl, .csv, .tsv, .txt or .parquet; choose others with a "
                           "glob, such as FOLDER/*.log"}};
  }
  return in_order_under(folder, std::move(files));
}

// Whether a file under `folder` could match, so that `~/*.json` does not walk a whole home.
bool leads_to_match(const std::string& glob, const std::string& folder) {
  for (std::size_t end = glob.find('/'); end != std::string::npos; end = glob.find('/', end + 1)) {
    if (matches_glob(glob.substr(0, end), folder)) return true;
  }
  return glob.ends_with("**") && matches_glob(glob, folder);
}

std::vector<std::string> list_matches(const std::string& path) {
  const std::size_t start = path.rfind('/', path.find_first_of("*?[")) + 1;
  const std::string folder = path.substr(0, start);
  const std::string glob = path.substr(start);
  std::vector<std::string> files;
  walk(folder, {}, [&](const fs::path& inner) { return leads_to_match(glob, inner); }, files);
  std::erase_if(files, [&](const std::string& file) { return !is_chosen_by(glob, file); });
  if (files.empty()) throw Error{Diagnostic{.file = path, .problem = "no file matches this pattern"}};
  return in_order_under(folder, std::move(files));
}

}  // namespace

std::vector<std::string> list_data_files(const std::string& path) {
  if (is_hub_name(path)) return list_hub_path(path);
  std::error_code ignored;
  if (path.find("://") != std::string::npos && !fs::exists(path, ignored)) {
    // The rest of an address may hold a signature.
    throw Error{fmt::format("data cannot be read from {}:// addresses", path.substr(0, path.find("://"))),
                "download the file, or name one on the hub as hf://datasets/OWNER/NAME/PATH"};
  }
  if (fs::is_directory(path, ignored)) return list_folder(path);
  if (is_glob(path) && !fs::exists(path, ignored)) return list_matches(path);
  return {path};
}

std::optional<std::uint64_t> stored_size(const std::string& name) {
  if (is_hub_name(name)) return hub_file_size(name);
  std::error_code error;
  const std::uintmax_t size = fs::file_size(name, error);
  return error ? std::nullopt : std::optional{size};
}

}  // namespace inferometer::input
