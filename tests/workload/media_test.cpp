#include "prompts/media/media.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <set>

#include "base/base64.hpp"
#include "prompts/media/encode.hpp"
#include "prompts/text/shuffled.hpp"

namespace inferometer::workload {
namespace {

using testing::ElementsAre;

MediaItem item_at(std::int64_t position, const std::string& name) {
  return {.parts = {{MediaKind::image, name}}, .position = position};
}

TEST(Media, ArePlacedBetweenCharactersInOrder) {
  Message message{"user", "é天🙂z"};
  Request request;
  place_media({item_at(1'000'000, "D"), item_at(500'000, "B"), item_at(749'999, "C"), item_at(0, "A")},
              message, request);
  std::vector<std::string> parts(message.parts.size());
  std::ranges::transform(message.parts, parts.begin(), &ContentPart::data);
  EXPECT_THAT(parts, ElementsAre("A", "é天", "B", "C", "🙂z", "D"));
  EXPECT_EQ(message.content, "");
  EXPECT_EQ(request.media.size(), 4);
}

TEST(Media, AreReportedAsTheyAreSent) {
  const Distribution one{.type = Distribution::Type::fixed, .mean = 1};
  MediaPlan plan{.video_format = VideoFormat::png_frames};
  plan.video = {.count = one, .shapes = {{{{8, 6}, 3}}}};
  plan.audio.count = one;
  const std::vector<MediaItem> items = MediaGenerator{plan}.make(Rng{1}, 2);
  ASSERT_EQ(items.size(), 4);
  EXPECT_EQ(items[1].info.width, 512);
  std::int64_t bytes = 0;
  for (const ContentPart& part : items[2].parts) bytes += std::ssize(decode_base64(part.data).value());
  EXPECT_EQ(items[2].info, (MediaInfo{MediaKind::video, bytes, 8, 6, 3}));
  EXPECT_EQ(items[3].info, (MediaInfo{.kind = MediaKind::audio, .bytes = 44 + 32'000, .seconds = 1}));
}

TEST(Media, DifferInAWarmUpOnlyIfItIsSalted) {
  const auto image_in = [](Phase phase, bool salt) {
    Plan plan;
    plan.load.warmup = WarmupPlan{.salt = salt};
    Request request{.messages = {{"user", ""}}};
    RequestMedia{plan}.add({.id = {phase}}, request, 1);
    return request.messages.front().parts.at(0).data;
  };
  EXPECT_EQ(image_in(Phase::warmup, false), image_in(Phase::measure, true));
  EXPECT_NE(image_in(Phase::warmup, true), image_in(Phase::measure, true));
}

TEST(Images, AreRecognisedOnlyWhenWhole) {
  for (const ImageFormat format : {ImageFormat::png, ImageFormat::jpeg, ImageFormat::webp}) {
    const std::string file = encode_image(format, {30, 17}, MediaContent::noise, Rng{1});
    const ImageFacts image = inspect_image(file).value();
    EXPECT_EQ(image.mime_type, "image/" + std::string{name_of(format)});
    EXPECT_EQ(std::pair(image.width, image.height), std::pair(30L, 17L));
    for (std::size_t size = 0; size < file.size(); ++size) EXPECT_FALSE(inspect_image(file.substr(0, size)));
  }
  EXPECT_FALSE(inspect_image(encode_wav(100, MediaContent::plain, Rng{1})));
}

TEST(Base64, DecodesWhatWasEncodedAndNothingElse) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) { RC_ASSERT(decode_base64(base64(bytes)) == bytes); }));
  EXPECT_EQ(decode_base64("aG\r\nk"), "hi");
  EXPECT_EQ(decode_base64("-_8=\n"), "\xFB\xFF");
  for (const char* text : {"a", "aG=k", "cat.png", "a b c"}) EXPECT_FALSE(decode_base64(text)) << text;
}

TEST(Shuffled, GivesEachNumberOnce) {
  for (std::uint64_t count = 1; count < 300; ++count) {
    std::set<std::uint64_t> seen;
    for (std::uint64_t place = 0; place < count; ++place) seen.insert(shuffled(place, count, Rng{count}));
    EXPECT_EQ(seen.size(), count);
    EXPECT_EQ(*seen.rbegin(), count - 1);
  }
}

}  // namespace
}  // namespace inferometer::workload
