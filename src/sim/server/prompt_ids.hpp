#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/server/requests/request.hpp"
#include "sim/server/settings.hpp"

// What a request asks of which model. All of it throws Refusal, and any thread may call it.
namespace inferometer::sim {

// Empty for a name of the model itself.
std::string adapter_named(const Settings& settings, std::string_view model);

void check_vocabulary(const Tokenizer& tokenizer, std::span<const TokenId> ids, std::string_view field);

// Media take none. Passes on the errors of the chat template and the tokenizer. Ids `for_cache` are only
// to be compared: they differ wherever the texts do.
std::vector<TokenId> prompt_ids(const Settings& settings, const GenerationRequest& request,
                                const Prompt& prompt, bool for_cache = false);

}  // namespace inferometer::sim
