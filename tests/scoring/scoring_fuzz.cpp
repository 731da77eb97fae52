#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "scoring/extract.hpp"
#include "scoring/marks.hpp"

// The input is a truth, and after the first line break, a reply.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  const std::string_view input{reinterpret_cast<const char*>(data), size};
  const std::size_t end = input.find('\n');
  Sample sample{.truth = std::string{input.substr(0, end)}, .reply = std::string{input.substr(end + 1)}};
  for (const std::string_view name : names_of(Extractor{})) {
    const Extractor extractor = from_name<Extractor>(name).value();
    scoring::mark(Scorer::string_match, scoring::extract(extractor, sample),
                  scoring::spelled_for(extractor, sample.truth));
  }
  for (const Scorer scorer : {Scorer::rouge, Scorer::category_f1}) {
    const scoring::Marks marks = scoring::mark(scorer, sample.reply, sample.truth);
    for (const std::uint64_t part : marks.rouge) {
      if (part > marks.earned && part != marks.rouge[1]) std::abort();
    }
    if (marks.earned > marks.possible) std::abort();
  }
  sample.calls.push_back({sample.truth, sample.reply});
  if (!scoring::extract(Extractor::function_call, sample)) std::abort();
  return 0;
}
