#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace inferometer::cli {

// A topic of the help, for a terminal or as a page of the manual. All text that it is given is Markdown.
class Page {
 public:
  using Cells = std::vector<std::string>;

  explicit Page(bool markdown) : markdown_{markdown} {}

  void title(std::string_view text, std::string_view topic);
  void heading(std::string_view text, int level = 2);
  void paragraph(std::string_view text);
  // On a terminal a row is an entry: its first cell, its second, and the others behind their headings.
  void table(const Cells& headings, const std::vector<Cells>& rows);
  void add(std::string_view formatted) { text_ += formatted; }

  bool is_markdown() const { return markdown_; }
  std::string_view text() const { return std::string_view{text_}.substr(text_.starts_with('\n') ? 1 : 0); }

 private:
  bool markdown_;
  std::string text_;
};

// In backticks, unless it is empty.
std::string code(std::string_view text);

}  // namespace inferometer::cli
