#include <fmt/format.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/commands.hpp"
#include "cli/help/topics.hpp"
#include "config/config.hpp"
#include "config/reference.hpp"

namespace inferometer::embedded {
std::string_view man_page();
}  // namespace inferometer::embedded

namespace inferometer::cli {
namespace {

// One line of roff that is all text.
std::string roff(std::string_view text) {
  std::string out = text.starts_with('.') ? R"(\&)" : "";
  for (const char letter : config::plain_help(text)) {
    switch (letter) {
      case '\\':
        out += R"(\e)";
        break;
      case '-':
        out += R"(\-)";
        break;
      case '\'':
        out += R"(\(aq)";
        break;
      case '"':
        out += R"(\(dq)";
        break;
      default:
        out += letter == '\n' ? ' ' : letter;
    }
  }
  return out;
}

std::string entry(std::string_view name, std::string_view placeholder, std::string_view help) {
  const std::string value = placeholder.empty() ? "" : fmt::format(R"( \fI{}\fR)", roff(placeholder));
  return fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", roff(name), value, roff(help));
}

std::string flag_entries(const std::vector<flags::FlagUsage>& flags) {
  std::string out;
  for (const flags::FlagUsage& flag : flags) {
    out += entry(fmt::format("{}", fmt::join(flag.names, ", ")), flag.placeholder,
                 flag.is_required ? flag.help + " Required." : flag.help);
  }
  return out;
}

std::string command_section(const std::string& name, const flags::Usage& usage) {
  std::string synopsis = name;
  std::string arguments;
  for (const flags::FlagUsage& argument : usage.arguments) {
    synopsis += ' ' + argument.placeholder;
    arguments += entry(argument.placeholder, "", argument.help);
  }
  return fmt::format(".SS {}\n{}\n{}{}{}", roff(synopsis), roff(usage.description),
                     usage.config_flags.empty() ? "" : "It takes the CONFIG FLAGS and KEYS below.\n",
                     arguments, flag_entries(usage.flags));
}

std::string command_sections() {
  std::string out;
  for (const auto& [name, usage] : command_usages()) out += command_section(name, usage);
  return out;
}

std::string row_entries(const std::vector<Page::Cells>& rows) {
  std::string out;
  for (const Page::Cells& row : rows) out += entry(row[0], "", row[1]);
  return out;
}

std::string command_list() {
  std::string out;
  for (const Command& command : all_commands())
    out += fmt::format(".TP 15\n.B {}\n{}\n", roff(command.name), roff(command.summary));
  return out;
}

std::string key_sections() {
  std::string out;
  for (const config::KeyGroup& group : config::key_groups(config::schema())) {
    if (!group.shape.empty()) out += fmt::format(".SS The keys of a {} block\n", roff(group.shape));
    for (const auto& [flag, help] : group.entries) out += entry(trim(flag), "", help);
  }
  return out;
}

}  // namespace

int man_command(const Arguments& arguments) {
  Options options{"man", "Prints the manual page as roff. To read it: inferometer man | man -l -"};
  if (!options.parse(arguments)) return exit_ok;
  print(fmt::format(
      fmt::runtime(embedded::man_page()), fmt::arg("version", version()), fmt::arg("list", command_list()),
      fmt::arg("commands", command_sections()),
      fmt::arg("config_flags", flag_entries(flags::usage_of(all_commands().front()).config_flags)),
      fmt::arg("keys", key_sections()), fmt::arg("exit_codes", row_entries(exit_codes())),
      fmt::arg("environment", row_entries(environment_variables()))));
  return exit_ok;
}

}  // namespace inferometer::cli
