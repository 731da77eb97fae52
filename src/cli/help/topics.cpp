#include "cli/help/topics.hpp"

#include <fmt/format.h>

#include <array>

#include "base/word_list.hpp"
#include "cli/commands.hpp"
#include "config/config.hpp"
#include "config/reference.hpp"
#include "model/metric_names.hpp"
#include "model/servers.hpp"

namespace inferometer::cli {
namespace {

using Cells = Page::Cells;

std::string codes(std::span<const std::string_view> words) {
  return words.empty() ? "" : fmt::format("`{}`", fmt::join(words, "`, `"));
}

void write_flags(Page& page, const flags::Usage& usage, std::span<const flags::FlagUsage> some) {
  std::vector<Cells> rows;
  rows.reserve(usage.arguments.size() + some.size());
  for (const flags::FlagUsage& argument : usage.arguments)
    rows.push_back({code(argument.placeholder), argument.help});
  for (const auto& [names, placeholder, help, is_required] : some) {
    rows.push_back(
        {code(fmt::format("{}{}{}", fmt::join(names, ", "), placeholder.empty() ? "" : " ", placeholder)),
         is_required ? help + " Required." : help});
  }
  page.table({usage.arguments.empty() ? "Flag" : "Argument or flag", "Meaning"}, rows);
}

void write_exit_codes(Page& page) {
  page.paragraph("The first that applies. Commands taken from another tool keep its codes.");
  page.table({"Code", "When"}, exit_codes());
}

void write_environment(Page& page) { page.table({"Variable", "Meaning"}, environment_variables()); }

void write_commands(Page& page) {
  page.title("Commands", "commands");
  page.paragraph(
      "Results go to standard output, and logs and progress to standard error. `inferometer help COMMAND` "
      "prints a command's flags.");
  if (!page.is_markdown()) {
    page.add('\n' + commands_help(true));
    return;
  }
  std::vector<Cells> rows;
  for (const Command& command : all_commands()) {
    std::string anchor{command.name};
    std::erase(anchor, '.');
    rows.push_back({fmt::format("[`{}`](#{})", command.name, anchor), std::string{command.summary}});
  }
  page.table({"Command", "Does"}, rows);
  page.heading("Flags of every command that takes a config");
  page.paragraph("Flags override the file. Every [setting](settings.md) is a flag too.");
  write_flags(page, {}, flags::usage_of(all_commands().front()).config_flags);
  for (const auto& [name, usage] : command_usages()) {
    page.heading(name);
    page.paragraph(
        usage.description +
        (usage.config_flags.empty()
             ? ""
             : " It takes [a config and its flags](#flags-of-every-command-that-takes-a-config)."));
    write_flags(page, usage, usage.flags);
  }
  page.heading("Exit codes");
  write_exit_codes(page);
  page.heading("Environment");
  write_environment(page);
}

void write_settings(Page& page) {
  page.title("Settings", "settings");
  page.paragraph(
      "Every key of a config file. Each key outside a list is also a flag, such as `--api.streaming true`, "
      "where lists, maps and blocks take JSON. A key with no default is null until written. `inferometer "
      "help settings KEY` prints one key or section.");
  page.add(page.is_markdown() ? config::reference_page(config::schema())
                              : '\n' + config::keys_help(config::schema()));
}

void write_metrics(Page& page) {
  page.title("Metrics", "metrics");
  page.paragraph(
      "What a target can name. Latencies and lengths are those of successful requests, and the JSON reports "
      "give times in seconds. Rates are sustained: they leave out the start and the end of a stage that is "
      "long enough.");
  write_metric_rows(page, metric_rows());
  page.heading("Targets");
  page.paragraph(
      "A target, in `--slo` or `report.thresholds`, is a metric, one of `<`, `<=`, `>` and `>=`, and a "
      "limit. A run that misses one exits with 3.");
  page.table(
      {"Example", "Rule"},
      {{"`ttft.p95 < 200ms`",
        "A time, a length or a speed needs a statistic: `.mean`, `.median`, `.min`, `.max` or any "
        "percentile, such as `.p99.9`. A time needs its unit."},
       {"`output_tokens_per_user.p5 > 30`", "Higher is better, so this asks that 95% of users get over 30."},
       {"`error_rate < 1%`", "A share is a percentage, or a fraction below 1."},
       {"`requests_per_sec >= 40`", "A rate or a cost is a plain number."}});
  page.paragraph(
      "Every stage must meet a target, but for a floor on throughput or a ceiling on cost, which the best "
      "stage must. A failed request ranks as worse than any limit. A target with no data is missed, and so "
      "is every target of a run that is [invalid](verdicts.md) or was cut short.");
}

void write_verdicts(Page& page) {
  page.title("Verdict codes", "verdicts");
  page.paragraph(
      "Each run and each stage gets a verdict, from the gravest of its reasons. A reason has a code, which "
      "is stable, and a message, which may change. `inferometer help CODE` explains one.");
  page.table({"Verdict", "Meaning"},
             {{"`valid`", "No check found a reason to doubt the results."},
              {"`warning`", "The results are true, but some say less than they seem to."},
              {"`invalid`",
               "The results do not describe the server under the load asked for. The run exits with 3, "
               "unless `--no-strict` is given."}});
  page.paragraph(
      "An open loop sends on a schedule, as with `--rate` or a trace; a closed loop, as with "
      "`--concurrency`, waits for replies. A percentile is marked `~` when less than one sample is expected "
      "beyond it: p95 needs 20 samples, p99 100 and p99.9 1,000.");
  for (const metrics::Check& check : metrics::validity_checks()) write_verdict_code(page, check);
}

std::string apis_in(ApiSet one, ApiSet other = {}) {
  config::Words names;
  for (std::size_t i = 0; i < api_table.size(); ++i) {
    const auto api = static_cast<ApiType>(i);
    if (one.has(api) || other.has(api)) names.push_back(name_of(api));
  }
  return names.size() == api_table.size() ? "any API" : codes(names);
}

std::string detection_of(const Server& server) {
  std::vector<std::string> ways;
  if (!server.url_marks.empty()) ways.push_back("a URL with " + codes(items_of(server.url_marks)));
  if (!server.owners.empty()) ways.push_back("models owned by " + codes(items_of(server.owners)));
  if (!server.listed_key.empty()) ways.push_back("models with " + code(server.listed_key));
  if (!server.telltale_key.empty()) ways.push_back(code(server.about_path));
  return fmt::format("{}", fmt::join(ways, "; "));
}

std::string metrics_of(const Server& server) {
  if (server.metrics == nullptr) return "";
  const std::string_view needs = server.metrics->enabled_by;
  return code(server.metrics->path) + (needs.empty() ? "" : ", with " + code(needs));
}

void write_servers(Page& page) {
  page.title("Servers", "servers");
  page.paragraph(
      "The kind of server decides what a request holds. It is detected unless `server.type` names it, and "
      "one that is not recognized is `generic`. Where the output length cannot be forced, replies may be "
      "shorter than asked.");
  std::vector<Cells> kinds;
  std::vector<Cells> abilities;
  for (const Server& server : servers()) {
    const std::string type = code(name_of(server.type));
    kinds.push_back({type, std::string{server.title}, detection_of(server),
                     code(name_of(server.usual_api.value_or(ApiType::completion))), metrics_of(server)});
    abilities.push_back({type, std::string{server.title}, apis_in(server.ignore_eos, server.min_tokens),
                         apis_in(server.token_ids), apis_in(server.cache_salt), apis_in(server.adapters)});
  }
  page.table({"`server.type`", "Server", "Detected by", "Default API", "Its own metrics"}, kinds);
  page.heading("What each can do, by API");
  page.table({"`server.type`", "Server", "Forces the output length", "Takes token ids", "Takes `cache_salt`",
              "Takes LoRA adapters"},
             abilities);
}

constexpr std::array all_topics{
    Topic{"commands", "every command", write_commands},
    Topic{"settings", "every key of a config file", write_settings},
    Topic{"metrics", "what is measured, and how to write a target for `--slo`", write_metrics},
    Topic{"verdicts", "why a run has a warning or is invalid, and what to do", write_verdicts},
    Topic{"servers", "the kinds of server, and what each can do", write_servers},
    Topic{"exit-codes", "what each exit code means", write_exit_codes},
    Topic{"environment", "the variables that are read", write_environment}};

}  // namespace

std::span<const Topic> topics() { return all_topics; }

void write_metric_rows(Page& page, std::span<const MetricRow> rows) {
  constexpr auto units = name_list("time", "tokens", "tokens a second", "share", "a second", "your currency");
  constexpr auto needs =
      name_list("", "streaming", "`--goodput`", "`report.hourly_price` or `report.token_prices`");
  std::vector<Cells> cells;
  for (const MetricRow& row : rows) {
    config::Words others = items_of(row.names);
    std::erase(others, row.name());
    cells.push_back({code(row.name()), std::string{row.meaning},
                     std::string{units.at(static_cast<std::size_t>(row.unit))},
                     std::string{needs.at(static_cast<std::size_t>(row.needs))}, codes(others)});
  }
  page.table({"Metric", "Definition", "Unit", "Needs", "Also called"}, cells);
}

void write_verdict_code(Page& page, const metrics::Check& check) {
  page.heading(check.code);
  page.paragraph(check.help.meaning);
  std::vector<Cells> rows;
  for (const auto& [name, text] :
       {std::pair{"A warning if", check.help.warning}, std::pair{"Invalid if", check.help.invalid},
        std::pair{"What to do", check.help.remedy}}) {
    if (!text.empty()) rows.push_back({name, std::string{text}});
  }
  if (!page.is_markdown()) {
    page.table({}, rows);
    return;
  }
  page.add("\n");
  for (const Cells& row : rows) page.add(fmt::format("- **{}:** {}\n", row[0], row[1]));
}

std::vector<Cells> exit_codes() {
  return {
      {"130, 143, 129, 152", "SIGINT, SIGTERM, SIGHUP or SIGXCPU stopped the run. Its reports are written."},
      {"2", "The command line is wrong."},
      {"1",
       "The config is wrong, set-up failed, memory ran out, `compare` could test nothing, or output was lost "
       "or not uploaded."},
      {"4", "The load ran, but no request succeeded."},
      {"3",
       "A target was missed, a score is under its minimum, a search has no answer, `compare` did not pass, a "
       "circuit breaker opened, the server was gone for `load.give_up_after`, a shard was lost, or the run "
       "is invalid and `--no-strict` was not given."},
      {"0", "Otherwise."}};
}

std::vector<Cells> environment_variables() {
  return {{"`INFEROMETER_API_KEY`",
           "The server's key. It replaces a config file's, and a flag replaces it. Commands taken from "
           "another tool take the key as that tool does."},
          {"`HF_TOKEN`, `HF_HOME`, `HF_ENDPOINT`, `HF_HUB_OFFLINE`",
           "The token, cache and address of the Hugging Face hub, and whether to use the cache alone."},
          {"`HTTPS_PROXY`, `NO_PROXY`",
           "The proxy for `https` servers, and the hosts that are reached without it."},
          {"`SSL_CERT_FILE`, `SSL_CERT_DIR`", "The certificate authorities to trust."},
          {"`NO_COLOR`", "Turns colour off."}};
}

std::vector<std::pair<std::string, flags::Usage>> command_usages() {
  std::vector<std::pair<std::string, flags::Usage>> usages;
  for (const Command& command : all_commands()) {
    usages.emplace_back(command.name, flags::usage_of(command));
    for (const std::string_view name : items_of(command.subcommands))
      usages.emplace_back(fmt::format("{} {}", command.name, name), flags::usage_of(command, name));
  }
  return usages;
}

}  // namespace inferometer::cli
