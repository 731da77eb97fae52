#include <gmock/gmock.h>

#include "remote/cloud/aws_account.hpp"
#include "remote/storage/bucket.hpp"
#include "support/errors.hpp"

// Nothing here opens a connection.
namespace inferometer::remote {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST(CloudFields, IniHasCommentsNestedKeysAndAnyLineEnd) {
  IniSections ini = parse_ini("; c\r[profile a] # c\r\nKey = x=y\ns3 =\n  style = path\nlast: 1", "f");
  EXPECT_EQ(ini["profile a"]["key"], "x=y");
  EXPECT_EQ(ini["profile a"]["s3.style"], "path");
  EXPECT_EQ(ini["profile a"]["last"], "1");
  EXPECT_THAT(error_from([] { parse_ini("[a]\nhunter2", "f"); }),
              AllOf(HasSubstr("f:2"), Not(HasSubstr("hunter2"))));
}

TEST(CloudFields, XmlAndJsonGiveTheirText) {
  EXPECT_THAT(xml_texts("<L><Key>a&amp;&#xe9;&x;</Key><Keys>b</Keys><Key></Key></L>", "Key"),
              ElementsAre("a&é&x;", ""));
  EXPECT_EQ(text_of(json_object(R"({"items": [1, {"name": "a"}]})")["items"].children.at(1)["name"]), "a");
  EXPECT_FALSE(json_object("[]").is_set());
  EXPECT_FALSE(json_object(R"({"a":)" + std::string(20, '[') + std::string(20, ']') + "}").is_set());
}

TEST(S3, NamesTheBucketInTheHostWhereThatWorks) {
  const auto url = [](const char* name, const char* endpoint, const char* style) {
    return s3_bucket_url(
        {.name = name, .endpoint = endpoint, .region = "eu-west-1", .addressing_style = style});
  };
  EXPECT_EQ(url("b", "", ""), "https://b.s3.eu-west-1.amazonaws.com");
  EXPECT_EQ(url("b.c", "", "auto"), "https://s3.eu-west-1.amazonaws.com/b.c");
  EXPECT_EQ(url("b", "", "path"), "https://s3.eu-west-1.amazonaws.com/b");
  EXPECT_EQ(url("b", "http://store.example:9000", ""), "http://store.example:9000/b");
  EXPECT_EQ(url("b", "http://store.example:9000", "virtual"), "http://b.store.example:9000");
}

TEST(AwsCredentials, AContainersTokenCrossesNoNetworkInTheClear) {
  EXPECT_TRUE(is_container_address("http://127.0.0.1:81/a"));
  EXPECT_TRUE(is_container_address("http://[::1]:81/a"));
  EXPECT_TRUE(is_container_address("https://agent.example"));
  EXPECT_FALSE(is_container_address("http://agent.example"));
  EXPECT_FALSE(is_container_address("http://127.0.0.1.example"));
  EXPECT_FALSE(is_container_address("http://localhost@agent.example"));
}

}  // namespace
}  // namespace inferometer::remote
