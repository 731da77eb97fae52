#include <fmt/core.h>

#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"
#include "cli/commands.hpp"
#include "cli/help/topics.hpp"
#include "config/config.hpp"
#include "config/reference.hpp"

namespace inferometer::cli {
namespace {

// Of a verdict code, a metric or a key. Empty if `name` is none of them.
std::string help_on_name(std::string_view name) {
  Page page{false};
  for (const metrics::Check& check : metrics::validity_checks()) {
    if (check.code == name) write_verdict_code(page, check);
  }
  for (const MetricRow& row : metric_rows()) {
    if (std::ranges::count(items_of(row.names), name) > 0) write_metric_rows(page, {&row, 1});
  }
  if (!name.empty()) page.add(config::keys_help(config::schema(), name));
  return std::string{page.text()};
}

[[noreturn]] void refuse_topic(std::string_view name) {
  config::Words known;
  for (const Topic& topic : topics()) known.push_back(topic.name);
  const std::string hint =
      "name a command, a key, a metric or a verdict code, or one of " + config::list_words(known);
  for (const Command& command : all_commands()) known.push_back(command.name);
  for (const metrics::Check& check : metrics::validity_checks()) known.push_back(check.code);
  for (const MetricRow& row : metric_rows()) known.push_back(row.name());
  const auto near = near_miss(name, known);
  throw UsageError{fmt::format(R"(there is no help on "{}")", excerpt(name, 60)),
                   near ? fmt::format(R"(did you mean "{}"?)", *near) : hint};
}

}  // namespace

int help_command(const Arguments& arguments) {
  Arguments words;
  bool markdown = false;
  std::string listed;
  for (const Topic& topic : topics()) listed += fmt::format("`{}`: {}.\n", topic.name, topic.summary);
  Options options{"help", "Explains a topic, a command, a verdict code, a metric or a key of a config."};
  options.add(
      "topic", "TOPIC",
      listed +
          "Or a name, such as `search`, `client_late`, `ttft` or `load.warmup`. For a section that has "
          "a command's name, write `settings report`.",
      words);
  options.add_switch("--markdown", "Print a topic as a page of the manual.", markdown);
  if (!options.parse(arguments)) return exit_ok;

  const std::string name = words.empty() ? "run" : words.front();
  const auto topic = std::ranges::find(topics(), name, &Topic::name);
  if (topic != topics().end() && words.size() == 1) {
    Page page{markdown};
    topic->write(page);
    print(page.text());
    return exit_ok;
  }
  if (markdown)
    throw UsageError{"--markdown takes one whole topic", "such as inferometer help metrics --markdown"};
  if (const auto command = std::ranges::find(all_commands(), name, &Command::name);
      command != all_commands().end()) {
    Arguments asked{words.begin() + (words.empty() ? 0 : 1), words.end()};
    asked.emplace_back("--help");
    return command->run(asked);
  }
  if (words.size() > (topic == topics().end() ? 1 : 2)) throw UsageError{"help takes one topic at a time"};
  const std::string text = help_on_name(words.back());
  if (text.empty()) refuse_topic(words.back());
  print(text);
  return exit_ok;
}

}  // namespace inferometer::cli
