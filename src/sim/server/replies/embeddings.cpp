#include <fmt/core.h>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "base/base64.hpp"
#include "base/json_text.hpp"
#include "sim/server/replies/writer.hpp"

namespace inferometer::sim {
namespace {

std::vector<float> unit_vector(Rng rng, std::int64_t dimensions) {
  std::vector<float> numbers(static_cast<std::size_t>(dimensions));
  double squares = 0;
  for (float& number : numbers) {
    number = static_cast<float>(rng.uniform() - 0.5);
    squares += double{number} * double{number};
  }
  const auto length = static_cast<float>(std::sqrt(squares));
  for (float& number : numbers) number /= length;
  return numbers;
}

void append_floats(std::string& out, const std::vector<float>& numbers) {
  std::array<char, 32> digits{};
  for (const float& number : numbers) {
    out += &number == numbers.data() ? '[' : ',';
    out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  }
  out += ']';
}

void append_base64(std::string& out, const std::vector<float>& numbers) {
  std::string bytes;
  for (const float number : numbers) {
    const auto bits = std::bit_cast<std::uint32_t>(number);
    for (const unsigned shift : {0U, 8U, 16U, 24U}) bytes += static_cast<char>(bits >> shift);
  }
  out += '"' + base64(bytes) + '"';
}

class EmbeddingsWriter final : public ReplyWriter {
 public:
  using ReplyWriter::ReplyWriter;

  void append_whole(std::string& out, std::span<const Delta> choices) override {
    out += fmt::format(R"({{"id":"{}","object":"list","created":{},"model":{},"data":[)", context().id,
                       context().created, json_string(context().model));
    for (const Delta& choice : choices) append_delta(out, choice);
    out += fmt::format(R"(],"usage":{{"prompt_tokens":{0},"total_tokens":{0}}}}})",
                       context().reported(job().prompt_tokens));
  }

  // Embeddings are never streamed, so this writes only the items of a whole reply.
  void append_delta(std::string& out, const Delta& delta) override {
    out += fmt::format(R"({}{{"object":"embedding","index":{},"embedding":)", delta.choice > 0 ? "," : "",
                       delta.choice);
    const auto append = job().options.base64 ? append_base64 : append_floats;
    append(out, unit_vector(job().choices[delta.choice].text, job().options.dimensions.value()));
    out += '}';
  }
};

}  // namespace

std::unique_ptr<ReplyWriter> embeddings_writer(ReplyContext context) {
  return std::make_unique<EmbeddingsWriter>(std::move(context));
}

}  // namespace inferometer::sim
