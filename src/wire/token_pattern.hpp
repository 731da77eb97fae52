#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "wire/api.hpp"

namespace inferometer::wire {

// Most events of an OpenAI stream differ from the last only in their token's text and a few numbers. This
// learns the rest from an event that was parsed, and then reads its like with no parser.
class TokenPattern {
 public:
  // `event` is what `read_openai_event` made of `json`: one more piece of output, which is `token`.
  void learn(std::string_view json, const Event& event, std::string_view token);
  // As `read_openai_event` would. False, with `event` untouched, if `json` needs that.
  [[nodiscard]] bool read(std::string_view json, Event& event) const;

  void warm_up() const;

 private:
  enum class Kind : std::uint8_t { token, padding, count, total, time };

  struct Hole {
    std::uint16_t after;  // Bytes of `fixed_` since the last hole.
    Kind kind;
  };

  struct Filling {
    std::string_view token;
    std::int64_t count = 0, total = 0;
  };

  bool find_holes(std::string_view json, bool is_answer, std::string_view token);
  bool match(std::string_view json, Filling& filling) const;

  std::string fixed_;
  std::array<Hole, 5> holes_{};
  std::uint8_t hole_count_ = 0;  // 0 while nothing is learned.
  bool is_answer_ = false;
  Usage usage_;
  std::int64_t total_less_count_ = 0;
};

}  // namespace inferometer::wire
