#pragma once

#include <string_view>

#include "support/pieces.hpp"
#include "wire/reply_decoder.hpp"

namespace inferometer::wire {

inline Reply decode(ApiType api, std::string_view body, Seed split, int status = 200) {
  ReplyDecoder decoder{api_for(api), false};
  decoder.set_status(status);
  for (const std::string_view piece : pieces_of(body, split)) {
    if (!decoder.feed(piece, 1ms)) return decoder.cut_short(std::nullopt);
  }
  return decoder.finish();
}

inline bool same_result(const Reply& a, const Reply& b) {
  return a.text == b.text && a.chunks == b.chunks && a.chunk_ends == b.chunk_ends && a.usage == b.usage &&
         a.first_answer == b.first_answer && a.finish_reason == b.finish_reason && a.error == b.error;
}

}  // namespace inferometer::wire
