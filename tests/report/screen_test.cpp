#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "report/layout.hpp"

namespace inferometer::report {
namespace {

using Need = Screen::Need;

TEST(OneScreen, SaysNothingMoreWhenAllFits) {
  Screen screen{false};
  screen.entry("A", "one");
  screen.blank_line();
  screen.entry("B", "two");
  EXPECT_EQ(screen.one_screen(4, "the rest"), "A           one\n\nB           two\n");
}

TEST(OneScreen, KeepsWhatIsNeededMostInItsOrder) {
  Screen screen{false};
  for (const auto& [label, need] : {std::pair{"extra", Need::extra}, std::pair{"usual", Need::usual},
                                    std::pair{"detail", Need::detail}, std::pair{"vital", Need::vital}}) {
    screen.set_need(need);
    screen.entry(label, "x");
  }
  EXPECT_EQ(screen.one_screen(4, "the rest"), "usual       x\nvital       x\nMore        the rest\n");
}

TEST(OneScreen, TakesTheMiddleOutOfALongTable) {
  std::vector<Row> rows{{"N", "V"}};
  for (char name = '0'; name <= '9'; ++name) rows.push_back({{name}, "v"});
  Screen screen{false};
  screen.table(rows);
  EXPECT_EQ(screen.one_screen(8, "the rest"),
            "N    V\n0    v\n1    v\n... 6 more\n8    v\n9    v\nMore        the rest\n");
}

TEST(OneScreen, DropsColumnsThatTheFullTextContinuesBelow) {
  const std::string wide(50, 'w');
  Screen screen{false};
  screen.table({{"N", wide, wide + "!"}});
  EXPECT_EQ(screen.one_screen(9, "the rest"), "N    " + wide + "\nMore        the rest\n");
  EXPECT_EQ(screen.narrow_text(), "N    " + wide + "\n\nN    " + wide + "!\n");
}

}  // namespace
}  // namespace inferometer::report
