#include "tokenizer/files/model_config.hpp"

#include <charconv>

#include "base/error.hpp"
#include "base/file.hpp"

namespace inferometer::tokenizer {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_text_bytes = std::size_t{64} << 20U;

[[noreturn]] void refuse(const fs::path& path, std::string problem,
                         std::string hint = "the file may be damaged; get it again") {
  throw Error{Diagnostic{.file = path.string(), .problem = std::move(problem), .hint = std::move(hint)}};
}

std::string content_of(const Document& token) {
  return token.is_string() ? token.get<std::string>() : text_at(token, "content");
}

void add_named_tokens(const Document& object, std::map<std::string, std::string>& tokens) {
  for (const auto& [key, value] : object.items()) {
    if (key.ends_with("_token") && !content_of(value).empty()) tokens[key] = content_of(value);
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

Document read_object(const std::optional<fs::path>& path) {
  if (!path) return Document::object();
  Document object = Document::parse(read_text(*path), nullptr, /*allow_exceptions=*/false);
  if (!object.is_object()) refuse(*path, "is not a JSON object");
  return object;
}

std::string text_at(const Document& object, const char* key) {
  const auto found = object.find(key);
  return found != object.end() && found->is_string() ? found->get<std::string>() : std::string{};
}

Document added_token(const Document& given) {
  Document token{{"content", content_of(given)}};
  for (const char* key : {"lstrip", "rstrip", "single_word", "normalized", "special"}) {
    if (given.contains(key) && given[key].is_boolean()) token[key] = given[key];
  }
  return token;
}

ModelConfig::ModelConfig(FindFile find)
    : find_{std::move(find)}, path_{find_("tokenizer_config.json")}, settings_(read_object(path_)) {
  // As in transformers, the map counts only for a config from before added_tokens_decoder, and then it wins.
  if (settings_.contains("added_tokens_decoder")) return;
  Document map = read_object(find_("special_tokens_map.json"));
  for (const auto& [key, value] : map.items()) {
    if (!value.is_null()) settings_[key] = std::move(value);
  }
}

bool ModelConfig::flag(const char* key, bool fallback) const {
  const auto found = settings_.find(key);
  return found != settings_.end() && found->is_boolean() ? found->get<bool>() : fallback;
}

std::map<std::string, std::string> ModelConfig::named_tokens() const {
  std::map<std::string, std::string> tokens;
  add_named_tokens(settings_, tokens);
  if (const auto extra = settings_.find("extra_special_tokens"); extra != settings_.end())
    add_named_tokens(*extra, tokens);
  return tokens;
}

std::string ModelConfig::family() const {
  std::string name = text_at(settings_, "tokenizer_class");
  if (name.empty()) {
    const Document model = read_object(find_("config.json"));
    name = text_at(model, "tokenizer_class");
    if (name.empty()) return text_at(model, "model_type");
  }
  if (name.ends_with("Fast")) name.resize(name.size() - 4);
  return name;
}

std::map<std::uint64_t, Document> ModelConfig::added_tokens() const {
  std::map<std::uint64_t, Document> tokens;
  if (const auto listed = settings_.find("added_tokens_decoder"); listed != settings_.end()) {
    for (const auto& [key, token] : listed->items()) {
      std::uint64_t id = 0;
      if (std::from_chars(key.data(), key.data() + key.size(), id).ec != std::errc{} ||
          text_at(token, "content").empty())
        refuse(*path_, "has an entry in added_tokens_decoder that is not an id and a token");
      tokens[id] = added_token(token);
    }
    return tokens;
  }
  const std::optional<fs::path> path = find_("added_tokens.json");
  const Document listed = read_object(path);
  for (const auto& [content, id] : listed.items()) {
    if (!id.is_number_unsigned()) refuse(*path, "has a token whose id is not a whole number");
    tokens[id.get<std::uint64_t>()] = {{"content", content}};
  }
  return tokens;
}

}  // namespace inferometer::tokenizer
