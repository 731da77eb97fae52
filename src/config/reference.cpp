#include "config/reference.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/text.hpp"
#include "base/word_list.hpp"
#include "config/node.hpp"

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

std::string wrapped_help(std::string_view help, std::size_t indent) {
  const std::string plain = plain_help(help);
  const std::size_t width = help_width - indent;
  std::string out;
  for (std::string_view rest = trim(plain); !rest.empty();) {
    std::size_t end = std::min(rest.find('\n'), rest.size());
    if (end > width) end = rest.rfind(' ', width);
    if (end == npos) end = std::min(rest.rfind('|', width - 1), width - 1) + 1;  // A long list of choices.
    out.append(indent, ' ').append(trim(rest.substr(0, end))) += '\n';
    rest = trim(rest.substr(end));
  }
  return out.empty() ? "\n" : out;
}

std::string help_entry(std::string_view flag, std::string_view help) {
  constexpr std::size_t column = 26;
  const std::string name = fmt::format("  {}", flag);
  std::string text = wrapped_help(help, column);
  if (name.size() + 2 <= column && !help.empty()) return text.replace(0, name.size(), name);
  return wrapped_help(flag, 2) + (help.empty() ? "" : text);
}

std::string keys_help(const Setting& schema, std::string_view path) {
  const std::vector<KeyGroup> groups = key_groups(schema);
  std::string out;
  for (const auto& [flag, help] : groups.front().entries) {
    const std::string_view key = std::string_view{flag}.substr(2);
    const bool is_inside = key.starts_with(path) && key.find_first_of(".[", path.size()) == path.size();
    if (path.empty() || key == path || is_inside) out += help_entry(flag, help);
  }
  for (const KeyGroup& group : std::span{groups}.subspan(1)) {
    const auto takes_it = [&](const HelpEntries::value_type& entry) {
      return std::string_view{entry.first}.substr(2).starts_with(path) &&
             entry.second.find(fmt::format("{} block", group.shape)) != std::string::npos;
    };
    if (out.empty() || (!path.empty() && std::ranges::none_of(groups.front().entries, takes_it))) continue;
    out += fmt::format("\nThe keys of a {} block:\n", group.shape);
    for (const auto& [flag, help] : group.entries) out += help_entry(flag, help);
  }
  return out;
}

std::string reference_page(const Setting& schema) {
  std::string out;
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
