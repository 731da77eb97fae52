#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "inferometer/enforcer.hpp"
#include "sim/server/content.hpp"
#include "sim/server/requests/request.hpp"

namespace inferometer::sim {

class Sampler;

struct GuidedReply {
  std::vector<Token> tokens;  // At least one.
  std::string tool;           // Whose arguments they are; empty for an answer.
  bool is_complete = true;
};

// Writes the replies that must fit a constraint or call a tool. It keeps the token index and the constraints
// last used, as a real server does. Any thread may call it, always with the same tokenizer.
class Guide {
 public:
  // Nothing if the reply is to be free text. Throws Refusal.
  std::optional<GuidedReply> write(const Tokenizer& tokenizer, const GenerationRequest& request,
                                   std::int64_t limit, Rng rng);

 private:
  const Sampler& sampler(const Tokenizer& tokenizer);
  Matcher matcher(const Tokenizer& tokenizer, const Rule& rule);
  GuidedReply fit(const Tokenizer& tokenizer, const Rule& rule, const GenerationRequest& request,
                  std::size_t limit, Rng rng);

  std::mutex mutex_;
  std::shared_ptr<const Sampler> sampler_;
  std::list<std::pair<Rule, Matcher>> recent_;  // The latest first.
};

}  // namespace inferometer::sim
