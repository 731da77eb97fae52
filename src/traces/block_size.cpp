#include "traces/block_size.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/text.hpp"

namespace inferometer::workload {

void BlockSize::include(const TraceRow& row) {
  if (!row.content || row.content->hash_ids.empty()) return;
  has_ids_ = true;
  const std::int64_t ids = std::ssize(row.content->hash_ids);
  const std::int64_t tokens = row.lengths.input;
  least_ = std::max(least_, (tokens + ids - 1) / ids);
  if (ids > 1) most_ = std::min(most_, (tokens - 1) / (ids - 1));
  // With a size given, ids may cover only the start of a prompt.
  if (plan_.block_size.value_or(least_) <= most_) return;
  const std::string subject = fmt::format("{} for {}", count_of(ids, "hash id"), count_of(tokens, "token"));
  if (plan_.block_size) {
    throw Error{Diagnostic{plan_.file, row.line,
                           fmt::format("{} are too many for blocks of {}", subject, *plan_.block_size),
                           "correct the trace's block_size, or leave it unset"}};
  }
  throw Error{
      Diagnostic{plan_.file, row.line, fmt::format("no block size fits both {} and the rows before", subject),
                 "correct the row; or, if ids cover only the start of a prompt, set the trace's block_size"}};
}

std::optional<std::int64_t> BlockSize::result() const {
  constexpr std::int64_t mooncake = 512;
  if (!has_ids_) return std::nullopt;
  if (plan_.block_size) return plan_.block_size;
  if (least_ <= mooncake && mooncake <= most_) return mooncake;
  if (least_ == most_) return least_;
  // One row of two ids leaves room for one power of two at most.
  const auto power = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(least_)));
  if (power <= most_) return power;
  throw Error{Diagnostic{
      .file = plan_.file,
      .problem = fmt::format("a hash id may stand for anything from {} to {} tokens", least_, most_),
      .hint = "set the trace's block_size"}};
}

}  // namespace inferometer::workload
