#include "enforcer/limits.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace inferometer::enforcer {

void refuse_over_limit(std::string_view what, std::size_t limit, std::string_view unit) {
  throw Error{fmt::format("{} exceeds the limit of {} {}", what, with_commas(limit), unit)};
}

}  // namespace inferometer::enforcer
