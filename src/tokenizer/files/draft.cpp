#include "tokenizer/files/draft.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/json_text.hpp"
#include "base/text.hpp"

namespace inferometer::tokenizer {
namespace {

// Splitting a token in every place takes quadratic time. Real ones have up to a few hundred bytes.
constexpr std::size_t max_ranked_bytes = 2048;

}  // namespace

json::Value control_token(const std::string& text, const ModelConfig& config) {
  json::Value token = json::object({{"content", json::text(text)}, {"special", json::boolean(true)}});
  if (!config.path()) token.put("found_as", json::text(""));
  return token;
}

void Draft::add(std::string text, std::size_t id) { vocabulary_.emplace_back(std::move(text), id); }

void Draft::add_ranked(std::string text, std::size_t id, std::size_t rank) {
  if (text.size() > max_ranked_bytes)
    throw Error{
        fmt::format("token {} is longer than the limit of {} bytes", id, with_commas(max_ranked_bytes))};
  add(std::move(text), id);
  ranks_ += fmt::format(",[{},{}]", id, rank);
}

void Draft::add_whole(json::Value token) {
  if (added_places_.try_emplace(text_at(token, "content"), added_.size()).second)
    added_.push_back(std::move(token));
}

void Draft::add_tokens_of(const ModelConfig& config, std::map<std::string, std::string>& named) {
  for (auto& [name, text] : config.named_tokens()) named[name] = std::move(text);
  std::vector<json::Value> special;
  // In the order in which transformers numbers those that are new.
  for (const char* name :
       {"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"}) {
    const json::Value* given = config.settings().find(name);
    if (given == nullptr && named.contains(name)) special.push_back(added_token(json::text(named[name])));
    if (given && given->is_set()) special.push_back(added_token(*given));
  }
  for (const char* key : {"additional_special_tokens", "extra_special_tokens"}) {
    const json::Value& listed = config.settings()[key];
    if (listed.is_text()) special.push_back(added_token(listed));
    std::ranges::transform(listed.children, std::back_inserter(special), added_token);
  }
  for (auto& [id, token] : config.added_tokens()) add_whole(std::move(token));
  for (const json::Value& token : special) {
    add_whole(token);
    added_[added_places_.at(text_at(token, "content"))].put("special", json::boolean(true));
  }
  if (config.flag("add_bos_token", false)) first = named["bos_token"];
  if (config.flag("add_eos_token", false)) last = named["eos_token"];
}

void Draft::use_bytes(std::string_view pattern, bool add_prefix_space) {
  const std::string split = fmt::format(
      R"({{"type": "Split", "pattern": {{"Regex": {}}}, "behavior": "Removed", "invert": true}},)",
      json_string(pattern));
  sections["pre_tokenizer"] = fmt::format(
      R"({{"type": "Sequence", "pretokenizers": [{}{{"type": "ByteLevel", "add_prefix_space": {}, "use_regex": {}}}]}})",
      pattern.empty() ? "" : split, add_prefix_space, pattern.empty());
  sections["decoder"] = R"({"type": "ByteLevel"})";
}

std::size_t Draft::id_of(const std::string& text) const {
  std::set<std::string_view> known;
  for (const auto& [token, id] : vocabulary_) {
    if (token == text) return id;
    if (added_places_.contains(token)) known.insert(token);
  }
  std::size_t next = vocabulary_.size();
  for (const json::Value& token : added_) {
    const std::string content = text_at(token, "content");
    if (content == text) return next;
    if (!known.contains(content)) ++next;
  }
  throw Error{fmt::format("the token \"{}\" is not in the vocabulary", excerpt(text, 60))};
}

std::string Draft::post_processor() const {
  json::Value ids = json::object();
  const auto part = [&](const std::string& text) {
    ids.put(text,
            json::object({{"ids", json::list({json::integer(static_cast<std::int64_t>(id_of(text)))})}}));
    return fmt::format(R"({{"SpecialToken": {{"id": {}}}}})", json_string(text));
  };
  const std::string before = first.empty() ? "" : part(first) + ',';
  const std::string after = last.empty() ? "" : ',' + part(last);
  return fmt::format(
      R"({{"type": "TemplateProcessing", "single": [{}{{"Sequence": {{"id": "A"}}}}{}], "special_tokens": {}}})",
      before, after, ids.compact());
}

Tokenizer Draft::finish() && {
  sections["post_processor"] = post_processor();
  sections["added_tokens"] = json::list(std::move(added_)).compact();
  std::string model = std::move(sections.extract("model").mapped());
  model.pop_back();  // Its closing brace, so that more members can follow.
  // Written as text: a document of a whole vocabulary would slow the start of every run.
  std::string json = "{";
  for (const auto& [name, section] : sections) json += fmt::format(R"("{}":{},)", name, section);
  json += R"("model":)" + model + R"(,"vocab":{)";
  for (const auto& [text, id] : vocabulary_) {
    if (json.back() != '{') json += ',';
    append_json_string(json, text);
    append_integer(json += ':', static_cast<std::int64_t>(id));
  }
  json += '}';
  if (!ranks_.empty()) json.append(R"(,"ranks":[)").append(ranks_, 1) += ']';
  return Tokenizer::from_json(json += "}}");
}

}  // namespace inferometer::tokenizer
