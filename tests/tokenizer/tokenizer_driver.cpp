// tokenizer_driver TOKENIZER_JSON TEXTS IDS: our side of bench/tokenizing_peers.py, which describes the
// files.

#include <fmt/core.h>

#include <ctime>
#include <exception>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "base/word_list.hpp"
#include "inferometer/tokenizer.hpp"

namespace inferometer {
namespace {

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

void time_tokenizer(const char* tokenizer_file, const char* texts_file, const char* ids_file) {
  const std::string content = read_file(texts_file, SIZE_MAX);
  const std::vector<std::string_view> texts = items_of(content, '\0');
  std::vector<std::vector<TokenId>> encoded;
  encoded.reserve(texts.size());

  const double started = cpu_seconds();
  const Tokenizer tokenizer = Tokenizer::from_file(tokenizer_file);
  tokenizer.encode("Whatever is set up at first use counts as loading.", SpecialTokens::include);
  const double loaded = cpu_seconds();
  for (const std::string_view text : texts) encoded.push_back(tokenizer.encode(text, SpecialTokens::include));
  fmt::print("{} {}\n", loaded - started, cpu_seconds() - loaded);

  OutputFile out{ids_file};
  for (const std::vector<TokenId>& ids : encoded)
    out.write({reinterpret_cast<const char*>(ids.data()), ids.size() * sizeof(TokenId)});
}

}  // namespace
}  // namespace inferometer

int main(int argc, char** argv) try {
  if (argc != 4) return 2;
  inferometer::time_tokenizer(argv[1], argv[2], argv[3]);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
