#pragma once

#include <string_view>

#include "support/pieces.hpp"
#include "wire/reply_decoder.hpp"

namespace inferometer::wire {

inline Reply decode(ApiType api, std::string_view body, Seed split, int status = 200,
                    bool keep_bodies = false) {
  ReplyDecoder decoder{api_for(api), keep_bodies};
  decoder.set_status(status);
  for (const std::string_view piece : pieces_of(body, split)) {
    if (!decoder.feed(piece, 1ms)) return decoder.cut_short(std::nullopt);
  }
  return decoder.finish();
}

inline bool same_result(const Reply& a, const Reply& b) {
  return a.text == b.text && a.chunks == b.chunks && a.chunk_ends == b.chunk_ends && a.usage == b.usage &&
         a.first_answer == b.first_answer && a.finish_reason == b.finish_reason && a.error == b.error &&
         a.received == b.received && a.answer() == b.answer() && a.blank_chunks == b.blank_chunks;
}

// Whether every API reads the same from the body whole as from its pieces. A decoder that keeps bodies
// parses every event, so the same holds with and without a TokenPattern.
inline bool splits_alike(std::string_view body, Seed split) {
  for (std::size_t i = 0; i < names_of(ApiType{}).size(); ++i) {
    const auto api = static_cast<ApiType>(i);
    if (!same_result(decode(api, body, 0, 200, true), decode(api, body, split))) return false;
  }
  return true;
}

}  // namespace inferometer::wire
