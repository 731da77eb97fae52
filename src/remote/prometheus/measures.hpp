#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace inferometer::remote {

// One thing that servers measure, under the name that the run's files give it.
struct Measure {
  enum class Kind : std::uint8_t { counter, histogram, summed_gauge, averaged_gauge };

  std::string_view name;
  Kind kind;
  // Every series name that it has on some server or release, the best first. A histogram's are its stems.
  std::vector<std::string> spellings;

  bool is_gauge() const { return kind == Kind::summed_gauge || kind == Kind::averaged_gauge; }

  // Of the series that a server has if it uses this spelling.
  std::string telltale(const std::string& spelling) const {
    return kind == Kind::histogram ? spelling + "_count" : spelling;
  }
};

std::span<const Measure> measures();

// `name` must be a measure's.
const Measure& measure_named(std::string_view name);

}  // namespace inferometer::remote
