#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "json/value.hpp"

// The small files that lie beside a model's tokenizer. Every failure is an Error that names the file.
namespace inferometer::tokenizer {

// Where a model's file of that name is on disk; absent if it has none.
using FindFile = std::function<std::optional<std::filesystem::path>(const std::string&)>;

std::string read_text(const std::filesystem::path& path);
// With its members in the order of their names. An empty object for no file.
json::Value read_object(const std::optional<std::filesystem::path>& path);
// The string at `key`; else empty.
std::string text_at(const json::Value& object, const char* key);

// As an item of a tokenizer.json's `added_tokens`. A config has a token's text, or an object with that as
// `content`.
json::Value added_token(const json::Value& given);

// tokenizer_config.json, with what older models keep in other files.
class ModelConfig {
 public:
  explicit ModelConfig(FindFile find);

  const std::optional<std::filesystem::path>& path() const { return path_; }
  const json::Value& settings() const { return settings_; }
  bool flag(const char* key, bool fallback) const;
  // Such as {"bos_token", "<s>"}.
  std::map<std::string, std::string> named_tokens() const;

  // The `tokenizer_class` without its "Fast", or else the `model_type` of config.json; empty for neither.
  std::string family() const;
  // By id.
  std::map<std::uint64_t, json::Value> added_tokens() const;

 private:
  FindFile find_;
  std::optional<std::filesystem::path> path_;
  json::Value settings_;
};

}  // namespace inferometer::tokenizer
