#pragma once

#include <optional>

#include "expr/chat_template.hpp"
#include "inferometer/tokenizer.hpp"
#include "model/plan/server.hpp"

// `plan.name` is a tokenizer.json file, a folder, or a hub id. Every failure is an Error that names its
// cause.
namespace inferometer::run {

Tokenizer load_tokenizer(const TokenizerPlan& plan);

// Absent if the model has none. For a tokenizer.json file, the template is looked for beside it.
std::optional<expr::ChatTemplate> load_chat_template(const TokenizerPlan& plan);

}  // namespace inferometer::run
