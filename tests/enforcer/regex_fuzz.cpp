#include "base/utf8.hpp"
#include "enforcer/walks.hpp"

// A regex is refused, or every walk through it is text.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  std::optional<Constraint> constraint;
  try {
    constraint = Constraint::regex({reinterpret_cast<const char*>(data), size});
  } catch (const std::runtime_error&) {
    return 0;
  }
  const Matcher matcher{awkward_vocabulary().index, Constraint::load(constraint->save())};
  if (matcher.bytes_to_finish() > 500) return 0;
  require(is_valid_utf8(walk(awkward_vocabulary(), matcher, 24, Rng{size})), "a walk is not UTF-8");
  return 0;
}
