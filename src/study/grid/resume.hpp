#pragma once

#include <filesystem>

#include "base/file.hpp"
#include "study/grid/design.hpp"

namespace inferometer::study {

// The first of "FOLDER", "FOLDER-2"... that is not there yet. Claiming it reports any failure.
std::filesystem::path create_unused_folder(const std::filesystem::path& folder);

// Creates the folder. Another study, or a report on this one, is refused while the result is open.
[[nodiscard]] Descriptor claim_study_folder(const std::filesystem::path& folder);

// Names the points' folders, and takes over the finished runs of a study that is in the folder. Throws Error
// rather than drop such a run, or mix it with runs of other settings.
void resume(Design& design);

}  // namespace inferometer::study
