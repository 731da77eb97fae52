#include "cli/help/complete.hpp"

#include <algorithm>
#include <utility>

#include "base/names.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"
#include "cli/commands.hpp"
#include "config/config.hpp"

namespace inferometer::cli {
namespace {

using Type = config::Setting::Type;

void add_choices(const config::Setting& setting, std::string& choices) {
  if (setting.type == Type::boolean) choices += "true|false|";
  for (const std::string_view choice : setting.choices) choices.append(choice).append("|");
  if (setting.type != Type::either) return;
  for (const config::Setting& form : setting.children) add_choices(form, choices);
}

bool names_a_file(std::string_view name) {
  return std::ranges::any_of(name_list("path", "file", "files", "dir", "directory", "dataset", "tokenizer"),
                             [&](std::string_view end) { return name.ends_with(end); });
}

std::string placeholder_of(const config::Setting& setting) {
  std::string choices;
  add_choices(setting, choices);
  if (!choices.empty()) return choices;
  return names_a_file(setting.key) ? "FILE" : "VALUE";
}

class Completer {
 public:
  explicit Completer(std::string start) : start_{std::move(start)} {}

  void offer(std::string_view word, std::string_view help = "") {
    if (word.starts_with(start_)) found_.words.try_emplace(std::string{word}, flags::first_sentence(help));
  }

  // There are hundreds of keys, so they come one level at a time.
  void offer_flags(const std::vector<flags::FlagUsage>& flags) {
    for (const flags::FlagUsage& flag : flags) {
      for (const std::string& name : flag.names) {
        const std::size_t dot = name.find('.', start_.size());
        if (dot != std::string::npos) {
          offer(name.substr(0, dot + 1), dot + 1 == name.size() ? flag.help : "");
        } else if (!name.ends_with('.') && (name.starts_with("--") || name == start_)) {
          offer(name, flag.help);
        }
      }
    }
  }

  void offer_values(const flags::FlagUsage& flag) {
    std::string_view placeholder = flag.placeholder;
    if (placeholder.ends_with("...")) placeholder.remove_suffix(3);
    if (placeholder.find('|') != std::string_view::npos) {
      for (const std::string_view choice : items_of(placeholder, '|')) offer(choice);
    } else {
      const std::string& name = flag.names.back();
      found_.files = !name.starts_with('-') || names_a_file(name) || names_a_file(lower_case(placeholder));
    }
  }

  Completions take() { return std::move(found_); }

 private:
  std::string start_;
  Completions found_;
};

std::vector<flags::FlagUsage> all_flags(const flags::Usage& usage) {
  std::vector<flags::FlagUsage> flags;
  if (!usage.config_flags.empty()) {
    for (const config::KeyFlag& key : config::key_flags(config::schema())) {
      const config::Setting& setting = *key.setting;
      const bool is_block = setting.type == Type::block;
      flags.push_back(
          {{is_block ? key.name + '.' : key.name}, placeholder_of(setting), std::string{setting.help}});
    }
  }
  flags.insert(flags.end(), usage.flags.begin(), usage.flags.end());
  flags.insert(flags.end(), usage.config_flags.begin(), usage.config_flags.end());
  flags.push_back({{"-h", "--help"}, "", "Print the help."});
  if (!usage.config_flags.empty()) flags.push_back({{"--help-all"}, "", "Print every flag and key."});
  return flags;
}

const flags::FlagUsage* find_flag(const std::vector<flags::FlagUsage>& flags, const std::string& name) {
  const auto found = std::ranges::find_if(
      flags, [&](const flags::FlagUsage& flag) { return std::ranges::count(flag.names, name) > 0; });
  return found == flags.end() ? nullptr : &*found;
}

// The flag or argument that the word after `before` would be a value of.
const flags::FlagUsage* next_to_fill(const flags::Usage& usage, const std::vector<flags::FlagUsage>& flags,
                                     const Arguments& before) {
  const flags::FlagUsage* flag = nullptr;
  auto argument = usage.arguments.begin();
  for (const std::string& word : before) {
    if (word.starts_with('-')) {
      flag = find_flag(flags, word);
      if (flag != nullptr && flag->placeholder.empty()) flag = nullptr;
    } else if (flag != nullptr) {
      if (!flag->takes_several()) flag = nullptr;
    } else if (argument != usage.arguments.end() && !argument->takes_several()) {
      ++argument;
    }
  }
  return flag != nullptr || argument == usage.arguments.end() ? flag : &*argument;
}

// Takes the command's name off the front of `before`. Null if there is no such command.
const Command* take_command(Arguments& before) {
  const bool is_named = !before.empty() && !before.front().starts_with('-');
  const auto commands = all_commands();
  const auto command = std::ranges::find(commands, is_named ? before.front() : "run", &Command::name);
  if (is_named) before.erase(before.begin());
  return command == commands.end() ? nullptr : &*command;
}

std::string take_subcommand(const Command& command, Arguments& before) {
  if (before.empty() || std::ranges::count(items_of(command.subcommands), before.front()) == 0) return "";
  std::string name = before.front();
  before.erase(before.begin());
  return name;
}

Completions complete_value(const flags::FlagUsage* flag, std::string start) {
  Completer completer{std::move(start)};
  if (flag != nullptr) completer.offer_values(*flag);
  return completer.take();
}

}  // namespace

Completions complete(Arguments typed) {
  if (typed.empty()) return {};
  const std::string last = typed.back();
  typed.pop_back();
  const bool is_flag = last.starts_with('-');
  Completer completer{last};
  if (typed.empty() && !is_flag) {
    for (const Command& command : all_commands()) completer.offer(command.name, command.summary);
    return completer.take();
  }
  if (typed.empty()) completer.offer("--version", "Print the version.");
  const Command* command = take_command(typed);
  if (command == nullptr) return {};
  if (typed.empty()) {
    for (const std::string_view name : items_of(command->subcommands))
      completer.offer(name, flags::usage_of(*command, name).description);
  }

  const flags::Usage usage = flags::usage_of(*command, take_subcommand(*command, typed));
  const std::vector<flags::FlagUsage> flags = all_flags(usage);
  if (const std::size_t equals = last.find('='); is_flag && equals != std::string::npos)
    return complete_value(find_flag(flags, last.substr(0, equals)), last.substr(equals + 1));
  if (const flags::FlagUsage* flag = next_to_fill(usage, flags, typed); flag != nullptr && !is_flag)
    return complete_value(flag, last);
  completer.offer_flags(flags);
  return completer.take();
}

}  // namespace inferometer::cli
