#pragma once

#include <cstdint>
#include <string>

#include "base/random.hpp"
#include "inferometer/tokenizer.hpp"

namespace inferometer::workload {

// A file's text as UTF-8 with LF line ends, or the bundled text for an empty path. Throws Error.
std::string read_corpus(const std::string& path);

// A text to cut from. Its end runs on into its start, after an empty line.
class Corpus {
 public:
  // Throws an Error that names `file` if the text has next to no tokens.
  Corpus(std::string_view text, Tokenizer tokenizer, const std::string& file);

  // `start`, a space, and a slice from a drawn word on, which adds `tokens` or a few less. It does not end
  // in white space. The count is made piece by piece, so the caller must check the whole.
  std::string slice_after(std::string start, std::int64_t tokens, Rng rng) const;

 private:
  char at(std::size_t offset) const { return text_[offset % text_.size()]; }
  bool ends_character(std::size_t offset) const;
  std::size_t word_end(std::size_t offset) const;
  void append(std::size_t from, std::size_t to, std::string& text) const;

  std::string text_;
  Tokenizer tokenizer_;
  double bytes_per_token_ = 0;
};

}  // namespace inferometer::workload
