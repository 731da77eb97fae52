#include "tokenizer/normalizer.hpp"

#include "tokenizer/byte_level.hpp"
#include "tokenizer/growth.hpp"
#include "tokenizer/pattern.hpp"
#include "tokenizer/unicode.hpp"

namespace inferometer::tokenizer {
namespace {

using unicode::Form;

Normalizer::Step to_form(Form form) {
  return [form](std::string& out, std::string_view text) { unicode::append_normalized(out, text, form); };
}

Normalizer::Step without(const unicode::Table& table) {
  return [&table](std::string& out, std::string_view text) {
    each_character(text, [&](char32_t code, std::string_view bytes) {
      if (code < 0x80)
        out += bytes.front();
      else if (!table.contains(code))
        out += bytes;
    });
  };
}

void append_cleaned(std::string& out, std::string_view text) {
  each_character(text, [&](char32_t code, std::string_view bytes) {
    if (code >= ' ' && code < 0x7F)
      out += bytes.front();
    else if (!unicode::controls.contains(code))
      out += is_white_space(code) ? " " : bytes;
  });
}

void append_with_spaced_ideographs(std::string& out, std::string_view text) {
  // BERT's list, which has U+2B920 where Unicode's block starts at U+2B820.
  static constexpr auto ideographs = std::to_array<unicode::Range>({{0x3400, 0x4DBF},
                                                                    {0x4E00, 0x9FFF},
                                                                    {0xF900, 0xFAFF},
                                                                    {0x20000, 0x2A6DF},
                                                                    {0x2A700, 0x2B81F},
                                                                    {0x2B920, 0x2CEAF},
                                                                    {0x2F800, 0x2FA1F}});
  each_character(text, [&](char32_t code, std::string_view bytes) {
    if (code < 0x80)
      out += bytes.front();
    else if (unicode::Table{ideographs}.contains(code))
      out.append(" ").append(bytes).append(" ");
    else
      out += bytes;
  });
}

Normalizer::Step read_strip(const Json& step) {
  return [left = step.flag("strip_left", true), right = step.flag("strip_right", true)](
             std::string& out, std::string_view text) {
    if (left) text = unicode::without_leading_space(text);
    out += right ? unicode::without_trailing_space(text) : text;
  };
}

Normalizer::Step read_step(std::string_view type, const Json& step) {
  if (type == "NFC") return to_form(Form::nfc);
  if (type == "NFD") return to_form(Form::nfd);
  if (type == "NFKC") return to_form(Form::nfkc);
  if (type == "NFKD") return to_form(Form::nfkd);
  if (type == "Lowercase") return unicode::append_lower_case;
  if (type == "StripAccents") return without(unicode::marks);
  if (type == "ByteLevel") return append_spelling;
  if (type == "Strip") return read_strip(step);
  if (type == "Precompiled") return read_precompiled(step);
  if (type == "Prepend") {
    return [prefix = std::string{step["prepend"].text()}](std::string& out, std::string_view text) {
      out.append(prefix).append(text);
    };
  }
  if (type == "Replace") {
    return [pattern = Pattern::read(step["pattern"]), content = std::string{step["content"].text()}](
               std::string& out, std::string_view text) { pattern.append_replaced(out, text, content); };
  }
  refuse_unknown("normalizer", type);
}

}  // namespace

Normalizer::Normalizer(const Json& root) {
  each_step(root, "normalizer", "normalizers", [&](std::string_view type, const Json& step) {
    if (type == "BertNormalizer")
      add_bert(step);
    else
      steps_.push_back(read_step(type, step));
  });
}

void Normalizer::add_bert(const Json& step) {
  const bool lower_case = step.flag("lowercase", true);
  if (step.flag("clean_text", true)) steps_.emplace_back(append_cleaned);
  if (step.flag("handle_chinese_chars", true)) steps_.emplace_back(append_with_spaced_ideographs);
  if (step.flag("strip_accents", lower_case)) {
    steps_.push_back(to_form(Form::nfd));
    steps_.push_back(without(unicode::nonspacing_marks));
  }
  if (lower_case) steps_.emplace_back(unicode::append_lower_case);
}

std::string_view Normalizer::apply(std::string_view text, Buffers& buffers) const {
  std::string_view result = text;
  for (std::size_t i = 0; i < steps_.size() && !result.empty(); ++i) {
    std::string& out = buffers[i % 2];
    out.clear();
    steps_[i](out, result);
    limit_growth(out.size(), text.size());
    result = out;
  }
  return result;
}

}  // namespace inferometer::tokenizer
