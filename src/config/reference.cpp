#include "config/reference.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/word_list.hpp"
#include "config/flags.hpp"
#include "config/node.hpp"
#include "config/shortcuts.hpp"

namespace inferometer::config {
namespace {

using Type = Setting::Type;

struct Row {
  std::string path;
  const Setting* setting;
};

// The keys beneath a setting. A shared block's keys are listed once, under its shape.
struct Listing {
  std::vector<Row> rows;
  std::map<std::string_view, const Setting*> shapes;

  void add(const Setting& setting, const std::string& path) {
    rows.push_back({path, &setting});
    add_inside(setting, path);
  }

  void add_inside(const Setting& setting, const std::string& path) {
    if (!setting.shape.empty()) {
      shapes.emplace(setting.shape, &setting);
    } else if (setting.type == Type::block) {
      add_keys(setting, path);
    } else {
      for (const Setting& form : setting.children)
        add_inside(form, setting.type == Type::list ? path + "[]" : path);
    }
  }

  void add_keys(const Setting& block, const std::string& path) {
    for (const Setting& child : block.children) {
      if (child.is_listed) add(child, join_path(path, child.key));
    }
  }
};

std::string describe_meaning(const Setting& setting) {
  std::string meaning{setting.help};
  if (setting.condition) meaning += fmt::format(" Only when {}.", describe_condition(*setting.condition));
  if (!setting.other_key.empty()) meaning += fmt::format(" Also spelled `{}`.", setting.other_key);
  if (!setting.flag.empty()) meaning += fmt::format(" Alias: `{}`.", setting.flag);
  if (setting.secrecy != Secrecy::none)
    meaning += setting.secrecy == Secrecy::whole ? " Never saved." : " Credentials in it are never saved.";
  return meaning;
}

bool shows_default(const Setting& setting) {
  return !setting.fallback.empty() && setting.type != Type::block;
}

HelpEntries help_rows(const std::vector<Row>& rows) {
  HelpEntries entries;
  for (const auto& [path, setting] : rows) {
    std::string help = describe_meaning(*setting);
    if (setting->type != Type::block || !setting->shape.empty()) {
      help += fmt::format(" Takes {}.", describe_type(*setting));
      if (shows_default(*setting)) help += fmt::format(" Default: {}.", setting->fallback);
    }
    entries.emplace_back((path.find('[') == std::string::npos ? "--" : "  ") + path, help);
  }
  return entries;
}

std::string table(const std::vector<Row>& rows) {
  std::string out = "| Key | Takes | Default | Meaning |\n|---|---|---|---|\n";
  for (const auto& [path, setting] : rows) {
    std::string fallback = setting->is_required ? "required" : "";
    if (shows_default(*setting)) fallback = fmt::format("`{}`", setting->fallback);
    out += fmt::format("| `{}` | {} | {} | {} |\n", path, describe_type(*setting), fallback,
                       describe_meaning(*setting));
  }
  return out;
}

}  // namespace

HelpEntries everyday_flags(const Setting& schema) {
  HelpEntries flags;
  for (const KeyFlag& flag : key_flags(schema)) {
    if (flag.name != flag.setting->flag) continue;
    flags.emplace_back(flag.name + (flag.setting->type == Type::integer ? " N" : " TEXT"),
                       fmt::format("{} Sets `{}`.", flag.setting->help, flag.path));
  }
  const auto url = std::ranges::find(flags, "--url TEXT", &std::pair<std::string, std::string>::first);
  std::ranges::rotate(flags, url);
  for (const Shortcut& shortcut : shortcuts()) {
    flags.emplace_back(fmt::format("{} {}", shortcut.name, shortcut.placeholder), shortcut.help);
  }
  return flags;
}

std::vector<KeyGroup> key_groups(const Setting& schema) {
  Listing listing;
  listing.add_keys(schema, "");
  std::vector<KeyGroup> groups{{"", help_rows(listing.rows)}};
  for (const auto& [name, shape] : listing.shapes) {
    Listing keys;
    keys.add_keys(*shape, "KEY");
    groups.push_back({name, help_rows(keys.rows)});
  }
  return groups;
}

std::string plain_help(std::string_view help) {
  std::string text{help};
  std::erase(text, '`');
  for (std::size_t link = text.find("]("); link != std::string::npos; link = text.find("](", link)) {
    const std::size_t start = text.rfind('[', link);
    const std::size_t end = text.find(')', link);
    if (start == std::string::npos || end == std::string::npos) break;
    text.erase(link, end + 1 - link).erase(start, 1);
  }
  return text;
}

std::string help_entry(std::string_view flag, std::string_view help) {
  constexpr std::size_t column = 28;
  constexpr std::size_t width = 100;
  const std::string plain = plain_help(help);
  std::string out = fmt::format("  {:<{}}", flag, column - 2);
  std::size_t used = flag.size() + 3 > column ? width : column;
  for (const std::string_view word : items_of(plain)) {
    if (used + word.size() >= width) {
      out += '\n' + std::string(column, ' ');
      used = column;
    }
    out.append(" ").append(word);
    used += word.size() + 1;
  }
  return out + '\n';
}

std::string everyday_help(const Setting& schema) {
  std::string out;
  for (const auto& [flag, help] : everyday_flags(schema)) out += help_entry(flag, help);
  return out;
}

std::string keys_help(const Setting& schema) {
  std::string out;
  for (const KeyGroup& group : key_groups(schema)) {
    if (!group.shape.empty()) out += fmt::format("\nThe keys of a {} block:\n", group.shape);
    for (const auto& [flag, help] : group.entries) out += help_entry(flag, help);
  }
  return out;
}

std::string reference_page(const Setting& schema) {
  std::string out =
      "# Settings\n\n"
      "<!-- Generated from src/config/sections by: UPDATE_DOCS=1 build/config_test -->\n\n"
      "Every key of a config file. Each key outside a list is also a flag, such as `--api.streaming true`. A "
      "key with no\n"
      "default is null until written. [Configuration](configuration.md) has the loading rules.\n\n"
      "## Everyday flags\n\n| Flag | Meaning |\n|---|---|\n";
  for (const auto& [flag, help] : everyday_flags(schema)) out += fmt::format("| `{}` | {} |\n", flag, help);
  Listing listing;
  for (const Setting& section : schema.children) {
    listing.rows.clear();
    listing.add_inside(section, std::string{section.key});
    out += fmt::format("\n## {}\n\n{}\n\n{}", section.key, describe_meaning(section), table(listing.rows));
  }
  for (const auto& [name, shape] : listing.shapes) {
    Listing keys;
    keys.add_keys(*shape, "");
    out += fmt::format("\n## A {} block\n\n{}", name, table(keys.rows));
  }
  return out;
}

}  // namespace inferometer::config
