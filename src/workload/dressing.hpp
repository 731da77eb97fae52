#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/plan.hpp"
#include "core/request.hpp"
#include "expr/chat_template.hpp"
#include "inferometer/tokenizer.hpp"

namespace inferometer::workload {

// What is put around any data type's prompt: a salt in front, and the chat template.
class Dressing {
 public:
  // Sixteen hexadecimal digits and a line break, and the word boundary that some tokenizers start with.
  static constexpr std::int64_t max_salt_tokens = 18;

  // Throws Error if the plan wants a chat template and there is none that works.
  Dressing(const Plan& plan, Tokenizer tokenizer, std::optional<expr::ChatTemplate> chat_template);

  // Empty for a request that gets none.
  std::string salt_for(const RequestId& id) const;
  bool applies_template() const { return applies_template_; }
  // What the template adds to one user message, whether we apply it or the server does. 0 if not known.
  std::int64_t template_tokens() const { return template_tokens_; }
  std::int64_t count(const std::string& salt) const;

  // Also brings `prompt_tokens` up to date.
  void apply(Request& request, const std::string& salt) const;

 private:
  void add_salt(Request& request, const std::string& salt) const;
  void add_template(Request& request) const;
  std::int64_t measure_template() const;

  Tokenizer tokenizer_;
  std::optional<expr::ChatTemplate> template_;
  ApiType api_;
  bool applies_template_;
  std::optional<Seed> measured_salt_seed_, warmup_salt_seed_;
  std::int64_t template_tokens_ = 0;
};

}  // namespace inferometer::workload
