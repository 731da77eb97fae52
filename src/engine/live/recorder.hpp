#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/live/prepared.hpp"
#include "engine/live/reply_judge.hpp"
#include "inferometer/tokenizer.hpp"
#include "model/plan.hpp"
#include "model/record.hpp"

namespace inferometer::engine {

// Joins a request and its reply into the record: counts tokens, if there is a tokenizer, checks a constrained
// reply, and blanks secrets.
class Recorder {
 public:
  Recorder(const Plan& plan, std::optional<Tokenizer> tokenizer);

  Record& complete(Finished& finished) const;

 private:
  void count_tokens(Record& record, const wire::Reply& reply) const;
  void redact_all(Record& record) const;

  std::optional<Tokenizer> tokenizer_;
  std::vector<std::string> secrets_, body_secrets_;
  bool generates_;
  mutable ReplyJudge judge_;  // Its only state is a cache.
};

}  // namespace inferometer::engine
