#pragma once

#include <optional>
#include <string>

#include "expr/chat_template.hpp"
#include "inferometer/tokenizer.hpp"
#include "model/plan.hpp"

namespace inferometer::run {

// How a run turns text into tokens.
struct ModelText {
  Tokenizer tokenizer;
  std::optional<expr::ChatTemplate> chat_template;
  std::string name;  // Empty if the built-in tokenizer stands in for one that could not be found.

  std::optional<Tokenizer> own_tokenizer() const {
    return name.empty() ? std::nullopt : std::optional{tokenizer};
  }
};

// A named tokenizer must load. Without a name, the simulator uses the built-in one and a real server gets its
// model's, or else a stand-in and a warning.
ModelText choose_model_text(const Plan& plan);

}  // namespace inferometer::run
