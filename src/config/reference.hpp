#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config/setting.hpp"

namespace inferometer::config {

// Flags, each with its placeholder if it has one, and their help.
using HelpEntries = std::vector<std::pair<std::string, std::string>>;

// The keys of the config itself, or of the shared block that `shape` names.
struct KeyGroup {
  std::string_view shape;
  HelpEntries entries;
};

std::vector<KeyGroup> key_groups(const Setting& schema);

// Without its Markdown.
std::string plain_help(std::string_view help);

constexpr std::size_t help_width = 80;

// The plain words of `help` in lines of `help_width`, each behind `indent` spaces. Line breaks stay.
std::string wrapped_help(std::string_view help, std::size_t indent = 0);

// One entry of --help: the flag, then its help wrapped in a column.
std::string help_entry(std::string_view flag, std::string_view help);

// Every key; or the one at `path`, and those beneath it. Empty if there is no such key.
std::string keys_help(const Setting& schema, std::string_view path = {});

// The same as Markdown, without a title.
std::string reference_page(const Setting& schema);

}  // namespace inferometer::config
