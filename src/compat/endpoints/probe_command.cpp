#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "base/file.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "compat/endpoints/commands.hpp"
#include "compat/endpoints/data/indexed.hpp"
#include "net/platform.hpp"
#include "run/sender.hpp"
#include "tokenizer/builtin.hpp"
#include "wire/reply_decoder.hpp"

namespace inferometer::compat::endpoints {
namespace {

constexpr std::int64_t reply_tokens = 50;
constexpr Duration patience = 60s;

class Replies final : public run::Observer {
 public:
  explicit Replies(const Plan& plan) : plan_{plan} {}

  void on_record(const Record& record) override {
    if (record.outcome == Outcome::success)
      latencies_ms_.push_back(1000 * to_seconds(record.end - record.start));
    std::string line = describe(record);
    redact(line, plan_.secrets);
    lines_[record.id.index] = printable(excerpt(line, record.error ? 300 : 100));
  }
  void on_start() override { console::catch_stop_signals(); }

  std::uint64_t successes() const { return latencies_ms_.size(); }

  std::string summary(std::uint64_t asked) const {
    std::string text =
        fmt::format("{} of {} succeeded\n", with_commas(successes()), count_of(asked, "request"));
    if (!latencies_ms_.empty()) {
      const auto [least, most] = std::ranges::minmax(latencies_ms_);
      const double sum = std::accumulate(latencies_ms_.begin(), latencies_ms_.end(), 0.0);
      text += fmt::format("Latency: mean {:.0f} ms, min {:.0f} ms, max {:.0f} ms\n",
                          sum / static_cast<double>(successes()), least, most);
    }
    for (const auto& [index, line] : lines_) text += fmt::format("  [{}] {}\n", index, line);
    return text;
  }

 private:
  std::string describe(const Record& record) const {
    if (record.error) return fmt::format("failed: {}: {}", record.error->type, record.error->message);
    if (record.outcome == Outcome::cancelled) return "cancelled";
    wire::ReplyDecoder decoder{wire::api_for(plan_.api.type), false};
    static_cast<void>(decoder.feed(record.bodies->response, {}));
    return decoder.finish().text;
  }

  const Plan& plan_;
  std::vector<double> latencies_ms_;
  std::map<std::uint64_t, std::string> lines_;
};

Plan probe_plan(const Arguments& flags, const std::string& prompt, std::int64_t requests) {
  Plan plan = load_config(flags, "offline", /*needs_datasets=*/false).plan;
  std::vector<Request> rows(1);
  rows.front().messages.push_back({"user", prompt});
  auto indexed = std::make_shared<IndexedDataPlan>();
  indexed->rows = std::make_shared<std::vector<Request>>(std::move(rows));
  indexed->max_tokens = reply_tokens;
  plan.data.front_end = indexed;
  plan.load.stages.front().concurrency = requests;
  plan.load.stages.front().num_requests = static_cast<std::uint64_t>(requests);
  plan.load.request_timeout = patience;
  plan.report.per_request = true;  // Keeps the replies.
  return plan;
}

int probe(const Plan& plan) {
  net::allow_many_descriptors();
  Replies replies{plan};
  run::send_only(plan, {.tokenizer = tokenizer::builtin()}, replies, console::stop_token());
  const std::uint64_t asked = *plan.load.stages.front().num_requests;
  print(replies.summary(asked));
  if (console::stop_signal() != 0) return 128 + console::stop_signal();
  return 2 * replies.successes() < asked ? exit_execution : exit_ok;
}

}  // namespace

int probe_command(const Arguments& arguments) {
  Arguments flags;
  std::vector<std::string> urls;
  std::string prompt = "Tell me a short joke.";
  std::int64_t requests = 10;
  bool insecure = false;
  bool verbose = false;
  Options options{"probe", "Sends a few requests at once, and fails if fewer than half succeed."};
  const auto pass_on = [&](const std::string& name, const std::string& placeholder, const std::string& help) {
    options.add(name, placeholder, help,
                [&flags, name](const std::string& value) { flags.push_back(name + '=' + value); });
  };
  options.add("--endpoints", "URL", "The server. Several, joined by commas, take turns.", urls);
  pass_on("--model", "NAME", "The model to ask for.");
  pass_on("--api-type", "openai|openai_completions|sglang", "The API to call. Default: openai.");
  pass_on("--api-key", "KEY", "Sent as a bearer token.");
  options.add("--requests", "How many to send.", requests, 1, 10'000);
  options.add("--prompt", "TEXT", "What each asks.", prompt);
  options.add_switch("--insecure", "Skips the check of the server's certificate.", insecure);
  options.add_switch("-v,-vv,--verbose", "Logs more.", verbose);
  return or_exit(exit_bad_input, [&] {
    if (!options.parse(arguments)) return exit_ok;
    if (trim(prompt).empty()) throw Error{"--prompt is empty"};
    for (const std::string& url : urls) flags.push_back("--endpoints=" + url);
    if (insecure) flags.emplace_back("--insecure");
    if (verbose) flags.emplace_back("-v");
    const Plan plan = probe_plan(flags, prompt, requests);
    return or_exit(exit_set_up, [&] { return probe(plan); });
  });
}

}  // namespace inferometer::compat::endpoints
