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

// Without its closing brace, so that more members can follow.
std::string opened(const Document& object) {
  std::string json = object.dump(-1, ' ', false, Document::error_handler_t::replace);
  json.pop_back();
  return json;
}

}  // namespace

Document control_token(const std::string& text, const ModelConfig& config) {
  Document token{{"content", text}, {"special", true}};
  if (!config.path()) token["found_as"] = "";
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

void Draft::add_whole(Document token) {
  if (added_places_.try_emplace(text_at(token, "content"), added_.size()).second)
    added_.push_back(std::move(token));
}

void Draft::add_tokens_of(const ModelConfig& config, std::map<std::string, std::string>& named) {
  for (auto& [name, text] : config.named_tokens()) named[name] = std::move(text);
  std::vector<Document> special;
  // In the order in which transformers numbers those that are new.
  for (const char* name :
       {"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"}) {
    const auto given = config.settings().find(name);
    if (given == config.settings().end()) {
      if (named.contains(name)) special.push_back(added_token(named[name]));
    } else if (!given->is_null()) {
      special.push_back(added_token(*given));
    }
  }
  for (const char* key : {"additional_special_tokens", "extra_special_tokens"}) {
    if (const auto list = config.settings().find(key); list != config.settings().end())
      std::ranges::transform(*list, std::back_inserter(special), added_token);
  }
  for (auto& [id, token] : config.added_tokens()) add_whole(std::move(token));
  for (const Document& token : special) {
    add_whole(token);
    added_[added_places_.at(text_at(token, "content"))]["special"] = true;
  }
  if (config.flag("add_bos_token", false)) first = named["bos_token"];
  if (config.flag("add_eos_token", false)) last = named["eos_token"];
}

void Draft::use_bytes(std::string_view pattern, bool add_prefix_space) {
  Document steps = Document::array();
  if (!pattern.empty())
    steps.push_back(
        {{"type", "Split"}, {"pattern", {{"Regex", pattern}}}, {"behavior", "Removed"}, {"invert", true}});
  steps.push_back(
      {{"type", "ByteLevel"}, {"add_prefix_space", add_prefix_space}, {"use_regex", pattern.empty()}});
  root["pre_tokenizer"] = {{"type", "Sequence"}, {"pretokenizers", std::move(steps)}};
  root["decoder"] = {{"type", "ByteLevel"}};
}

std::size_t Draft::id_of(const std::string& text) const {
  std::set<std::string_view> known;
  for (const auto& [token, id] : vocabulary_) {
    if (token == text) return id;
    if (added_places_.contains(token)) known.insert(token);
  }
  std::size_t next = vocabulary_.size();
  for (const Document& token : added_) {
    const std::string content = text_at(token, "content");
    if (content == text) return next;
    if (!known.contains(content)) ++next;
  }
  throw Error{fmt::format("the token \"{}\" is not in the vocabulary", excerpt(text, 60))};
}

Document Draft::post_processor() const {
  Document step{{"type", "TemplateProcessing"}};
  const auto add_token = [&](const std::string& text) {
    if (text.empty()) return;
    step["single"].push_back({{"SpecialToken", {{"id", text}}}});
    step["special_tokens"][text]["ids"] = Document::array({id_of(text)});
  };
  add_token(first);
  step["single"].push_back({{"Sequence", {{"id", "A"}}}});
  add_token(last);
  return step;
}

Tokenizer Draft::finish() && {
  root["post_processor"] = post_processor();
  root["added_tokens"] = std::move(added_);
  const std::string model = opened(root["model"]);
  root.erase("model");
  // Written as text: a document of a whole vocabulary would slow the start of every run.
  std::string json = opened(root) + R"(,"model":)" + model + R"(,"vocab":{)";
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
