#include "conformance/checker.hpp"
#include "enforcer/walks.hpp"

// A grammar is refused, or the checker finds no fault with a walk through it.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  const std::string grammar{reinterpret_cast<const char*>(data), size};
  std::string text;
  try {
    const Matcher matcher{awkward_vocabulary().index, Constraint::grammar(grammar)};
    if (matcher.bytes_to_finish() > 500) return 0;
    text = walk(awkward_vocabulary(), matcher, 12, Rng{size});
  } catch (const std::runtime_error&) {
    return 0;
  }
  // Regex engines differ in corners.
  if (grammar.find('/') != std::string::npos || grammar.find("Regex") != std::string::npos) return 0;
  conformance::Checker checker{{ConstraintKind::grammar, grammar}};
  require(checker.judge(text, false).verdict != Conformance::invalid, "a walk does not fit the grammar");
  return 0;
}
