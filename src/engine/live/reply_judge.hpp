#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>

#include "conformance/checker.hpp"
#include "model/record.hpp"
#include "wire/reply_decoder.hpp"

namespace inferometer::engine {

// Checks replies against their constraints, on the recorder's thread.
class ReplyJudge {
 public:
  // The result has a verdict only for a success, and holds none of the `secrets`.
  ConstraintCheck check(const ReplyConstraint& constraint, const Record& record, const wire::Reply& reply,
                        std::span<const std::string> secrets);

 private:
  conformance::Checker& checker_for(const ReplyConstraint& constraint, std::uint64_t hash);

  std::unordered_map<std::uint64_t, conformance::Checker> checkers_;
  std::size_t cached_bytes_ = 0;
};

}  // namespace inferometer::engine
