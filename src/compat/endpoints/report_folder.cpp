#include "compat/endpoints/report_folder.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>

namespace inferometer::compat::endpoints {
namespace {

namespace fs = std::filesystem;

bool is_in_temporary_folder(const fs::path& folder) {
  std::error_code ignored;
  const fs::path temporary = fs::canonical(fs::temp_directory_path(ignored), ignored);
  return !temporary.empty() &&
         std::ranges::mismatch(temporary, fs::weakly_canonical(folder, ignored)).in1 == temporary.end();
}

}  // namespace

// Where a folder cannot be made, the run itself says why.
ReportFolder::ReportFolder(StoragePlan& storage) {
  const bool must_be_new = std::exchange(storage.timestamped, false);
  const std::string asked = storage.folder.value();
  if (!must_be_new && !is_in_temporary_folder(asked)) return;
  std::error_code ignored;
  fs::create_directories((fs::path{asked} / "").parent_path().parent_path(), ignored);
  for (int number = 2; ::mkdir(storage.folder->c_str(), S_IRWXU) != 0; ++number) {
    if (errno != EEXIST || !must_be_new) return;
    storage.folder = fmt::format("{}-{}", asked, number);
  }
  made_ = *storage.folder;
}

ReportFolder::~ReportFolder() {
  if (!made_.empty()) ::rmdir(made_.c_str());
}

}  // namespace inferometer::compat::endpoints
