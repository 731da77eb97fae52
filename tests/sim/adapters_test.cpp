#include "sim/server/adapters.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "base/json_text.hpp"
#include "support/errors.hpp"

namespace inferometer::sim {
namespace {

using testing::HasSubstr;

RC_GTEST_PROP(Adapters, BothSpellingsGiveTheSameOne, ()) {
  const auto text = rc::gen::container<std::string>(rc::gen::elementOf(std::string{R"(ab/ "\)"}));
  const std::string name = *text;
  const std::string path = *text + "=x";
  const std::string json = R"({"name":)" + json_string(name) + R"(,"path":)" + json_string(path) + "}";
  const std::string pair = name + "=" + path;
  for (const Adapter& adapter : {parse_lora_module(json), parse_lora_module(pair)}) {
    RC_ASSERT(adapter.name == name);
    RC_ASSERT(adapter.path == path);
  }
}

TEST(Adapters, OnceFullTheyCanStillBeReplaced) {
  Adapters adapters;
  for (int i = 0; i < 4096; ++i) adapters.add({.name = std::to_string(i)}, {});
  EXPECT_THAT(error_from([&] { adapters.add({.name = "more"}, {}); }), HasSubstr("at most 4,096"));
  adapters.add({.name = "0", .path = "/new"}, {});
  EXPECT_EQ(adapters.list().front().path, "/new");
  EXPECT_TRUE(adapters.remove("1"));
  adapters.add({.name = "more"}, {});
  EXPECT_TRUE(adapters.contains("more"));
}

}  // namespace
}  // namespace inferometer::sim
