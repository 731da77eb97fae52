#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "expr/chat_template.hpp"
#include "inferometer/tokenizer.hpp"
#include "model/plan.hpp"
#include "model/request.hpp"
#include "prompts/salt.hpp"

namespace inferometer::workload {

// What is put around any data type's prompt: a salt in front, and the chat template.
class PromptWrapper {
 public:
  // Throws Error if the plan wants a chat template and there is none that works.
  PromptWrapper(const Plan& plan, Tokenizer tokenizer, std::optional<expr::ChatTemplate> chat_template);

  const Salter& salter() const { return salter_; }
  bool applies_template() const { return applies_template_; }
  // What the template adds to one user message, whether we apply it or the server does. 0 if not known.
  std::int64_t template_tokens() const { return template_tokens_; }

  // Also brings `prompt_tokens` up to date.
  void apply(Request& request, const Salt& salt, Salter::Fit fit = Salter::Fit::on_top) const;
  void encode(Request& request) const;  // Puts token ids in place of its text.

 private:
  // `messages` is JSON, or empty for the request's own without their media.
  std::string render(const Request& request, std::string messages = {}) const;
  void add_template(Request& request) const;
  std::int64_t measure_template() const;

  Tokenizer tokenizer_;
  std::optional<expr::ChatTemplate> template_;
  std::vector<JsonField>
      fixed_fields_;  // What the template reads of api.extra_body, which wins over a request's own.
  ApiType api_;
  bool applies_template_;
  Salter salter_;
  // What the server puts ahead of any text, such as BOS, if it cannot be told not to.
  std::string servers_start_;
  std::int64_t template_tokens_ = 0;
};

}  // namespace inferometer::workload
