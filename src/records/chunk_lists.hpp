#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/record.hpp"

namespace inferometer::records {

// Private to this folder. Most of a line is its two lists of chunks, which this reads several times as fast
// as a JSON parser if they stand last, as we write them. `rest` is then the line without them. False, and no
// chunks, for a line of any other form.
[[nodiscard]] bool split_off_chunks(std::string_view line, std::vector<Chunk>& chunks, std::string& rest);

}  // namespace inferometer::records
