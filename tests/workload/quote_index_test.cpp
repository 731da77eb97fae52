#include "sessions/replay/quote_index.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <string>

namespace inferometer::workload {
namespace {

QuoteIndex index_of(const std::vector<std::string>& texts) {
  QuoteIndex index;
  for (std::uint32_t number = 0; number < texts.size(); ++number) index.add_text(number, texts[number]);
  index.close();
  return index;
}

TEST(QuoteIndex, FindsEveryTextThatHoldsAQuote) {
  EXPECT_TRUE(rc::check([] {
    const auto texts = *rc::gen::nonEmpty(rc::gen::container<std::vector<std::string>>(
        rc::gen::container<std::string>(rc::gen::element('a', 'b'))));
    const std::string source = *rc::gen::elementOf(texts);
    std::string quote = source.substr(*rc::gen::inRange<std::size_t>(0, source.size() + 1),
                                      shortest_quote + *rc::gen::inRange<std::size_t>(0, 9));
    if (quote.size() < shortest_quote) quote = source;
    std::vector<std::uint32_t> found;
    index_of(texts).find_text(quote, found);
    for (std::uint32_t number = 0; number < texts.size(); ++number) {
      const std::string& text = texts[number];
      if (quote.size() < shortest_quote ? text == quote : text.find(quote) != std::string::npos)
        RC_ASSERT(std::ranges::count(found, number) > 0);
    }
  }));
}

TEST(QuoteIndex, LeavesOutTextsThatShareOnlyCommonWords) {
  std::vector<std::string> texts(1000, "As I have said before, the answer is ");
  for (std::size_t number = 0; number < texts.size(); ++number)
    texts[number] += std::to_string(1000 + number) + ", and that is all there is to it.";
  std::vector<std::uint32_t> found;
  index_of(texts).find_text("the answer is 1234, and that is all", found);
  EXPECT_THAT(found, testing::AllOf(testing::Contains(234), testing::SizeIs(testing::Le(10))));
}

}  // namespace
}  // namespace inferometer::workload
