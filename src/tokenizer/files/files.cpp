#include "tokenizer/files/files.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"

namespace inferometer::tokenizer {
namespace {

namespace fs = std::filesystem;

Tokenizer read_by_name(const fs::path& file, const FindFile& beside) {
  const std::string name = file.filename().string();
  const auto partner = [&](const std::string& other) {
    if (const std::optional<fs::path> path = beside(other)) return *path;
    throw Error{fmt::format("has no {} beside it", other), std::string{conversion_hint}};
  };
  if (name == "vocab.json" || name == "merges.txt")
    return read_merges(read_object(partner("vocab.json")), read_text(partner("merges.txt")),
                       ModelConfig{beside});
  if (name == "vocab.txt") return read_word_pieces(read_text(file), ModelConfig{beside});
  if (name.starts_with("tekken") && name.ends_with(".json"))
    return read_tekken(read_text(file), ModelConfig{beside});
  if (name.ends_with(".tiktoken") || name.ends_with(".model") || name.find(".model.v") != std::string::npos) {
    // Both kinds go by the name tokenizer.model. SentencePiece's starts with the tag of its first piece.
    const std::string content = read_text(file);
    return (content.starts_with('\n') ? read_sentencepiece : read_tiktoken)(content, ModelConfig{beside});
  }
  return Tokenizer::from_file(file);
}

}  // namespace

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines = items_of(text, '\n');
  for (std::string_view& line : lines) line.remove_suffix(line.ends_with('\r') ? 1 : 0);
  return lines;
}

void refuse_family(std::string_view kind, std::string_view family, std::string_view example) {
  if (family.empty()) {
    throw Error{
        fmt::format("is {}, which does not say how text is split", kind),
        fmt::format(
            R"(put the model's tokenizer_config.json beside it, with a "tokenizer_class" such as "{}"; )"
            "or name a model that has a tokenizer.json for the same vocabulary",
            example)};
  }
  throw Error{fmt::format("is {} for \"{}\", whose rules are not supported", kind, excerpt(family, 60)),
              std::string{conversion_hint}};
}

Tokenizer read_any(const fs::path& file, const FindFile& beside) {
  try {
    return read_by_name(file, beside);
  } catch (const Error& error) {
    Diagnostic diagnostic = error.diagnostics().front();
    if (diagnostic.file.empty()) diagnostic.file = file.string();
    throw Error{std::move(diagnostic)};
  }
}

}  // namespace inferometer::tokenizer
