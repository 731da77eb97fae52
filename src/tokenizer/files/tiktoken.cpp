#include <fmt/core.h>

#include "base/base64.hpp"
#include "base/error.hpp"
#include "base/names.hpp"
#include "tokenizer/byte_level.hpp"
#include "tokenizer/files/draft.hpp"
#include "tokenizer/files/files.hpp"
#include "tokenizer/json.hpp"

// Vocabularies that tiktoken runs: tokens of bytes, whose order is that of their merges.
namespace inferometer::tokenizer {
namespace {

constexpr std::size_t max_special_tokens = 100'000;
constexpr std::size_t kimi_special_tokens = 256;

// Those of a tekken.json from before the files listed them.
constexpr auto first_tekken_tokens = name_list(
    "<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]", "[TOOL_RESULTS]",
    "[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]", "[IMG_END]", "[PREFIX]", "[MIDDLE]",
    "[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]", "[TOOL_CONTENT]");

// Runs of Han, then words in other scripts, which end where the case changes.
std::string kimi_pattern() {
  return fmt::format(
      R"(\p{{Han}}+|{0}{1}*{2}+{3}|{0}{1}+{2}*{3}|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)",
      R"([^\r\n\p{L}\p{N}]?)", R"((?:(?!\p{Han})[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]))",
      R"((?:(?!\p{Han})[\p{Ll}\p{Lm}\p{Lo}\p{M}]))", "(?i:'s|'t|'re|'ve|'m|'ll|'d)?");
}

Draft draft_with(std::string_view pattern) {
  Draft draft;
  draft.sections["model"] = R"({"type": "BPE", "ignore_merges": true})";
  draft.use_bytes(pattern);
  return draft;
}

// False if it is not base64.
bool add_next(Draft& draft, std::string_view encoded) {
  const std::optional<std::string> bytes = decode_base64(encoded);
  if (!bytes || bytes->empty()) return false;
  std::string spelling;
  append_spelling(spelling, *bytes);
  draft.add_ranked(std::move(spelling), draft.size(), draft.size());
  return true;
}

std::vector<std::string> special_tokens_of(const Json& tekken) {
  const Json count = tekken["config"]["default_num_special_tokens"];
  if (count.integer() > max_special_tokens) count.refuse("is above the limit of 100,000");
  std::vector<std::string> names;
  if (const auto listed = tekken.find("special_tokens")) {
    listed->each_item([&](const Json& token) { names.emplace_back(token["token_str"].text()); });
  } else {
    names.assign(first_tekken_tokens.begin(), first_tekken_tokens.end());
  }
  if (names.size() > count.integer()) count.refuse("is less than the number of special tokens");
  while (names.size() < count.integer()) names.push_back(fmt::format("<SPECIAL_{}>", names.size()));
  return names;
}

Draft tekken_draft(const Json& tekken, const ModelConfig& config) {
  Draft draft = draft_with(tekken["config"]["pattern"].text());
  for (const std::string& name : special_tokens_of(tekken)) {
    draft.add(name, draft.size());
    draft.add_whole(control_token(name, config));
    if (name == "<s>") draft.first = name;
  }
  const std::size_t special = draft.size();
  const std::size_t size = tekken["config"]["default_vocab_size"].integer();
  const Json vocabulary = tekken["vocab"];
  vocabulary.each_item([&](const Json& token) {
    if (draft.size() >= size) return;
    if (token["rank"].integer() != draft.size() - special)
      vocabulary.refuse("is not in the order of its ranks");
    if (!add_next(draft, token["token_bytes"].text())) token["token_bytes"].refuse("is not base64");
  });
  if (draft.size() != size) vocabulary.refuse("does not fill default_vocab_size");
  return draft;
}

}  // namespace

Tokenizer read_tekken(std::string_view json, const ModelConfig& config) {
  std::optional<Draft> draft;
  Json::parse(json, [&](const Json& root) {
    if (!root.find("model")) draft = tekken_draft(root, config);
  });
  // A converted one may have kept the name.
  return draft ? std::move(*draft).finish() : Tokenizer::from_json(json);
}

Tokenizer read_tiktoken(std::string_view text, const ModelConfig& config) {
  Draft draft = draft_with(kimi_pattern());
  std::uint64_t number = 0;
  for (const std::string_view line : lines_of(text)) {
    ++number;
    if (line.empty()) continue;
    const std::string rank = fmt::format(" {}", draft.size());
    if (line.ends_with(rank) && add_next(draft, line.substr(0, line.size() - rank.size()))) continue;
    throw Error{Diagnostic{
        .line = number,
        .problem = fmt::format("should have a token in base64 and the rank{}, as a tiktoken file does", rank),
        .hint = "the file may be damaged; get it again"}};
  }
  if (draft.size() == 0) throw Error{"is empty", "get it again"};
  // The pattern and the special tokens are in each model's Python code.
  if (const std::string family = config.family(); family != "TikTokenTokenizer")
    refuse_family("a tiktoken vocabulary", family, "TikTokenTokenizer");
  std::map<std::uint64_t, json::Value> added = config.added_tokens();
  for (const std::size_t end = draft.size() + kimi_special_tokens; draft.size() < end;) {
    const std::size_t id = draft.size();
    const json::Value token =
        added.contains(id) ? added[id] : control_token(fmt::format("<|reserved_token_{}|>", id), config);
    draft.add(text_at(token, "content"), id);
    draft.add_whole(token);
  }
  return std::move(draft).finish();
}

}  // namespace inferometer::tokenizer
