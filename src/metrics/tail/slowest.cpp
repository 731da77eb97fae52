#include "metrics/tail/slowest.hpp"

#include <algorithm>
#include <functional>

namespace inferometer::metrics::tail {

void Slowest::add(const Record& record, const RequestFigures& request) {
  if (record.outcome == Outcome::cancelled || count_ == 0) return;
  const Duration latency = record.end - record.due;
  const auto ttft =
      record.chunks.empty() ? std::nullopt : std::optional{record.chunks.front().at - record.due};
  const auto offer = [&](std::vector<SlowRequest>& list, auto member, auto time) {
    if (list.size() == count_ && time <= list.back().*member) return;
    if (list.size() == count_) list.pop_back();
    const Tags& tags = record.tags;
    list.insert(
        std::ranges::upper_bound(list, time, std::greater{}, member),
        {record.id, record.outcome, record.start, latency, ttft,
         request.prompt_tokens ? request.prompt_tokens : record.client_prompt_tokens, request.output_tokens,
         tags.upstream.empty() ? tags.url : tags.upstream, record.request_id, record.reply_id});
  };
  if (ttft) offer(by_ttft_, &SlowRequest::ttft, ttft);
  offer(by_latency_, &SlowRequest::latency, latency);
}

}  // namespace inferometer::metrics::tail
