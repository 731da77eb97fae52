#include "enforcer/saved.hpp"
#include "enforcer/walks.hpp"

namespace inferometer {
namespace {

// With a checksum that fits, or nothing would get past it.
std::string resealed(std::string_view saved) {
  std::string bytes{saved.substr(0, saved.size() - std::min<std::size_t>(saved.size(), 8))};
  const std::uint64_t sum = enforcer::checksum(bytes);
  for (unsigned shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(sum >> shift);
  return bytes;
}

void use(const TokenIndex& index, Matcher matcher, Rng rng) {
  std::vector<std::uint32_t> mask(index.mask_words());
  for (int step = 0; step < 16 && !mask.empty(); ++step) {
    matcher.fill_mask(mask);
    const std::size_t first = rng.below(32 * mask.size());
    for (std::size_t i = 0; i < 32 * mask.size(); ++i) {
      if (matcher.accept(static_cast<TokenId>((first + i) % (32 * mask.size())))) break;
    }
  }
  if (matcher.bytes_to_finish() < 500) matcher.shortest_finish();
}

}  // namespace
}  // namespace inferometer

// Whatever loads can be used.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  static const Constraint any = Constraint::any_json();
  const TokenIndex& known = awkward_vocabulary().index;
  const std::string saved = resealed({reinterpret_cast<const char*>(data), size});
  try {
    if (saved.starts_with("inferometer t")) {
      const TokenIndex index = TokenIndex::load(saved);
      use(index, {index, any}, Rng{size});
    } else if (saved.starts_with("inferometer c")) {
      use(known, {known, Constraint::load(saved)}, Rng{size});
    } else {
      use(known, Matcher::load(known, any, saved), Rng{size});
    }
  } catch (const std::runtime_error&) {
    return 0;
  }
  return 0;
}
