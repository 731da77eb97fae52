#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "base/utf8.hpp"
#include "inferometer/tokenizer.hpp"

// The input is a tokenizer.json on one line, then a text.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer sets the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  const std::string_view input{reinterpret_cast<const char*>(data), size};
  const std::size_t line_end = std::min(input.find('\n'), size);
  const std::string_view text = input.substr(std::min(line_end + 1, size));
  try {
    const Tokenizer tokenizer = Tokenizer::from_json(input.substr(0, line_end));
    const std::vector<TokenId> ids = tokenizer.encode(text, SpecialTokens::include);
    // The second time, the pieces come from the cache.
    if (tokenizer.encode(text, SpecialTokens::include) != ids) std::abort();
    if (!is_valid_utf8(tokenizer.decode(ids, SpecialTokens::include))) std::abort();
    for (TokenId id = 0; id < 16; ++id) tokenizer.token_bytes(id);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
