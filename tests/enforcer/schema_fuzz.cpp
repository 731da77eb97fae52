#include <nlohmann/json.hpp>

#include "enforcer/walks.hpp"

// A schema is refused, or every walk through it is JSON.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  const JsonOptions options{.required_keys_first = size % 3 == 0, .open_properties = size % 2 == 0};
  std::optional<Constraint> constraint;
  try {
    constraint = Constraint::json_schema({reinterpret_cast<const char*>(data), size}, options);
  } catch (const std::runtime_error&) {
    return 0;
  }
  const Matcher matcher{awkward_vocabulary().index, Constraint::load(constraint->save())};
  if (matcher.bytes_to_finish() > 500) return 0;
  const std::string text = walk(awkward_vocabulary(), matcher, 24, Rng{size});
  try {
    require(!nlohmann::json::parse(text).is_discarded(), "a walk is not JSON");
  } catch (const nlohmann::json::out_of_range&) {
    return 0;  // JSON itself sets no limit on a number.
  }
  return 0;
}
