#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/base64.hpp"
#include "support/errors.hpp"
#include "wire/body_writer.hpp"
#include "wire/request_head.hpp"
#include "wire/streams.hpp"

namespace inferometer::wire {
namespace {

using testing::HasSubstr;
using testing::Not;

Plan transcription_plan(const std::string& extra_body = {}) {
  Plan plan;
  plan.api = {.type = ApiType::transcriptions, .extra_body = extra_body};
  plan.server.model = "m";
  return plan;
}

Request with_clip(const std::string& file, const std::string& salt = {}) {
  const ContentPart clip{MediaKind::audio, base64(file), "audio/wav"};
  return {.messages = {{.role = "user", .parts = {{.data = "unsent"}, clip}}},
          .max_tokens = 4,
          .cache_salt = salt};
}

TEST(Transcriptions, TheBodyIsAFormWithTheBoundaryOfItsHeader) {
  const Plan plan = transcription_plan(R"({"temperature": 0.5, "x[]": ["a", "b"]})");
  const std::string type = request_headers(plan).back().value;
  ASSERT_TRUE(type.starts_with("multipart/form-data; boundary="));
  const std::string line = "--" + type.substr(type.find('=') + 1);
  const auto field = [&](const std::string& name, const std::string& rest) {
    return line + "\r\nContent-Disposition: form-data; name=\"" + name + '"' + rest + "\r\n";
  };
  EXPECT_EQ(BodyWriter{plan}.body(with_clip("\xFF\r\n")),
            field("file", "; filename=\"audio.wav\"\r\nContent-Type: audio/wav\r\n\r\n\xFF\r\n") +
                field("model", "\r\n\r\nm") + field("max_completion_tokens", "\r\n\r\n4") +
                field("stream", "\r\n\r\nfalse") + field("temperature", "\r\n\r\n0.5") +
                field("x[]", "\r\n\r\na") + field("x[]", "\r\n\r\nb") + line + "--\r\n");
}

TEST(Transcriptions, ASaltChangesOnlyTheLowestBitsOfSamples) {
  std::string wav = "RIFF....WAVEfmt " + std::string(20, '\0') + "data...." + std::string(200, '\0');
  wav[20] = 1;
  wav[34] = 16;
  const BodyWriter writer{transcription_plan()};
  const std::string plain = writer.body(with_clip(wav));
  const std::string salted = writer.body(with_clip(wav, "one"));
  ASSERT_EQ(salted.size(), plain.size());
  EXPECT_NE(salted, plain);
  EXPECT_NE(salted, writer.body(with_clip(wav, "two")));
  const std::size_t samples = plain.find("data....") + 8;
  for (std::size_t i = 0; i < plain.size(); ++i) {
    const bool is_low_byte = i >= samples && i < samples + 128 && (i - samples) % 2 == 0;
    EXPECT_TRUE(salted[i] == plain[i] || (is_low_byte && salted[i] == 1)) << i;
  }
  EXPECT_THAT(writer.body(with_clip("ID3", "one")), Not(HasSubstr("cache_salt")));
}

TEST(Transcriptions, RefusesWhatItCannotSendOrRead) {
  EXPECT_THAT(error_from([] { return BodyWriter{transcription_plan()}.body({.prompt = "hi"}); }),
              HasSubstr("one audio clip"));
  const BodyWriter as_text{transcription_plan(R"({"response_format": "srt"})")};
  EXPECT_THAT(error_from([&] { return as_text.body(with_clip("x")); }), HasSubstr("response_format \"srt\""));
}

TEST(Transcriptions, SecondsAreNoCountOfTokens) {
  const Reply reply =
      decoded(ApiType::transcriptions, R"({"text": "hi", "usage": {"type": "duration", "seconds": 3}})");
  EXPECT_EQ(error_of(reply), "none");
  EXPECT_EQ(reply.text, "hi");
  EXPECT_EQ(reply.usage, Usage{});
}

TEST(Transcriptions, ReadsBothKindsOfStream) {
  const std::string usage = R"("usage": {"input_tokens": 7, "output_tokens": 2})";
  const std::string as_chat = text("a") + text("b") + finish_with("stop") + event('{' + usage + '}') + done;
  const std::string as_openai = typed("transcript.text.delta", R"("delta": "a")") +
                                typed("transcript.text.delta", R"("delta": "b")") +
                                typed("transcript.text.done", R"("text": "ab", )" + usage);
  for (const std::string& body : {as_chat, as_openai}) {
    const Reply reply = decoded(ApiType::transcriptions, body);
    EXPECT_EQ(error_of(reply), "none");
    EXPECT_EQ(reply.text, "ab");
    EXPECT_EQ(reply.chunks.size(), 2);
    EXPECT_EQ(reply.usage, (Usage{7, 2}));
  }
}

TEST(Transcriptions, AReplyWithoutTextOrWithoutItsEndFails) {
  for (const std::string& body : {std::string{R"({"text": ""})"}, finish_with("stop") + done})
    EXPECT_EQ(error_of(decoded(ApiType::transcriptions, body)), "ClientPayloadError: the reply has no text");
  EXPECT_THAT(error_of(decoded(ApiType::transcriptions, "{}")), HasSubstr("no reply of"));
  EXPECT_THAT(error_of(decoded(ApiType::transcriptions, text("a"))), HasSubstr("the stream ended"));
}

}  // namespace
}  // namespace inferometer::wire
