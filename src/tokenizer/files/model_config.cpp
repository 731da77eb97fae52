#include "tokenizer/files/model_config.hpp"

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/number.hpp"

namespace inferometer::tokenizer {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_text_bytes = std::size_t{64} << 20U;

[[noreturn]] void refuse(const fs::path& path, std::string problem,
                         std::string hint = "the file may be damaged; get it again") {
  throw Error{Diagnostic{.file = path.string(), .problem = std::move(problem), .hint = std::move(hint)}};
}

std::string content_of(const json::Value& token) {
  return token.is_text() ? token.text : text_at(token, "content");
}

void add_named_tokens(const json::Value& object, std::map<std::string, std::string>& tokens) {
  for (const json::Value& member : object.children) {
    if (member.key.ends_with("_token") && !content_of(member).empty())
      tokens[member.key] = content_of(member);
  }
}

}  // namespace

std::string read_text(const fs::path& path) {
  std::string text = read_file(path, max_text_bytes);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    refuse(path, "is saved as UTF-16", "save it as UTF-8");
  if (text.starts_with("version https://git-lfs"))
    refuse(path, "is only a Git LFS pointer", "run `git lfs pull` in its folder");
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

json::Value read_object(const std::optional<fs::path>& path) {
  if (!path) return json::object();
  // `model_max_length` is often over 64 bits.
  auto object =
      json::try_parse(read_text(*path), {.max_depth = 1024, .max_values = SIZE_MAX, .as_written = true});
  if (!object || !object->is_object()) refuse(*path, "is not a JSON object");
  json::standardize(*object);
  return std::move(*object);
}

std::string text_at(const json::Value& object, const char* key) {
  return object[key].is_text() ? object[key].text : "";
}

json::Value added_token(const json::Value& given) {
  json::Value token = json::object({{"content", json::text(content_of(given))}});
  for (const char* key : {"lstrip", "rstrip", "single_word", "normalized", "special"}) {
    if (given[key].kind == json::Value::Kind::boolean) token.put(key, given[key]);
  }
  return token;
}

ModelConfig::ModelConfig(FindFile find)
    : find_{std::move(find)}, path_{find_("tokenizer_config.json")}, settings_(read_object(path_)) {
  // As in transformers, the map counts only for a config from before added_tokens_decoder, and then it wins.
  if (settings_.find("added_tokens_decoder")) return;
  for (const json::Value& member : read_object(find_("special_tokens_map.json")).children) {
    if (member.is_set()) settings_.put(member.key, member);
  }
}

bool ModelConfig::flag(const char* key, bool fallback) const {
  return settings_[key].kind == json::Value::Kind::boolean ? settings_[key].is_true() : fallback;
}

std::map<std::string, std::string> ModelConfig::named_tokens() const {
  std::map<std::string, std::string> tokens;
  add_named_tokens(settings_, tokens);
  add_named_tokens(settings_["extra_special_tokens"], tokens);
  return tokens;
}

std::string ModelConfig::family() const {
  std::string name = text_at(settings_, "tokenizer_class");
  if (name.empty()) {
    const json::Value model = read_object(find_("config.json"));
    name = text_at(model, "tokenizer_class");
    if (name.empty()) return text_at(model, "model_type");
  }
  if (name.ends_with("Fast")) name.resize(name.size() - 4);
  return name;
}

std::map<std::uint64_t, json::Value> ModelConfig::added_tokens() const {
  std::map<std::uint64_t, json::Value> tokens;
  if (const json::Value* listed = settings_.find("added_tokens_decoder")) {
    for (const json::Value& token : listed->children) {
      const auto id = listed->is_list() ? tokens.size() : parse_number<std::uint64_t>(token.key);
      if (!id || text_at(token, "content").empty())
        refuse(*path_, "has an entry in added_tokens_decoder that is not an id and a token");
      tokens[*id] = added_token(token);
    }
    return tokens;
  }
  const std::optional<fs::path> path = find_("added_tokens.json");
  for (const json::Value& token : read_object(path).children) {
    const auto id = parse_number<std::uint64_t>(token.text);
    if (!id || !token.is_number()) refuse(*path, "has a token whose id is not a whole number");
    tokens[*id] = added_token(json::text(token.key));
  }
  return tokens;
}

}  // namespace inferometer::tokenizer
