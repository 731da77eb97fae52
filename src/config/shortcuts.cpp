#include "config/shortcuts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "base/word_list.hpp"
#include "config/sections/sections.hpp"
#include "expr/target.hpp"

namespace inferometer::config {
namespace {

using Kind = Node::Kind;

constexpr auto all_shortcuts = std::to_array<Shortcut>({
    {"--url", "URL", "The server, such as `http://localhost:8000`."},
    {"--model", "NAME", "The model to ask for (default: the server's first)."},
    {"--api-key", "KEY", "The server's key; or set `INFEROMETER_API_KEY`."},
    {"--header", "'NAME: VALUE'",
     "Send this header with every request. May be repeated. Adds to `api.headers`."},
    {"--chat", "", "Use the chat API, and not completions. Sets `api.type`."},
    {"--wait", "[TIME]", "Wait for a server that is still loading (up to 10m). Sets `server.wait`."},
    {"--tokenizer", "NAME", "A hub id or a folder (default: the model's)."},
    {"--rate", "N", "Send N requests a second. Replaces a file's stages with one."},
    {"--concurrency", "N", "Keep N requests in flight (default: 4). Replaces a file's stages with one."},
    {"--duration", "TIME",
     "How long to send: 30s, 5m (default: 10s). It is the length of each stage, or of the trace to replay."},
    {"--requests", "N", "How many to send, in place of a duration. It counts for each stage."},
    {"--warmup", "N or TIME",
     "First send N requests, or for TIME, unmeasured. A time needs a unit, as in 30s, and 0 is no warm-up. "
     "Sets `load.warmup`."},
    {"--input-len", "N", "Tokens in every prompt (default: 128)."},
    {"--output-len", "N", "Tokens in every reply (default: 64)."},
    {"--dataset", "FILE",
     "Send the prompts of a file. It may also be a folder, or `hf://datasets/OWNER/NAME/PATH`."},
    {"--trace", "FILE", "Replay the times and lengths of a request log."},
    {"--replay", "FILE",
     "Replay a gateway's log, with its bodies and models. Rows keep their routes and tenants."},
    {"--seed", "N", "Send the same requests as another run with this seed."},
    {"--cache", "fresh|keep", "Start the prefix cache cold (default), or reuse it."},
    {"--slo", "EXPR...",
     "Targets, such as `'ttft.p99 < 500ms'`; a miss exits 3. Adds to `report.thresholds`."},
    {"--goodput", "LIMITS",
     "Count the requests within `ttft=200ms,tpot=20ms`. The limits are ttft, tpot, itl, ntpot and "
     "request_latency. Replaces `report.goodput.constraints`."},
    {"--out", "DIR", "The folder for the reports."},
    {"--csv", "", "Also write the requests and the stages as CSV. Sets `report.csv`."},
    {"--title", "TEXT", "Name the run, on the screen and in the reports."},
    {"--label", "KEY=VALUE",
     "Note a fact with it, such as a commit. May be repeated. Adds to `report.labels`."},
    {"--gpus", "N", "Also report throughput per GPU, for N in all."},
    {"--split-by", "HEADER",
     "Split the reports by this reply header. May be repeated. Adds to `api.upstream_headers`."},
    {"--scrape", "URL", "Read this replica's `/metrics`. May be repeated. Adds to `metrics.scrape.urls`."},
    {"--dcgm", "URL",
     "Read GPU power from this DCGM exporter, for joules a token. May be repeated. Adds to "
     "`metrics.scrape.dcgm_urls`."},
});

constexpr std::string_view quick_concurrency = "4";
constexpr std::string_view quick_seconds = "10";
constexpr std::string_view usual_wait = "10m";

struct GoodputKey {
  std::string_view name;
  std::optional<Duration> GoodputLimits::* limit;
};
constexpr auto goodput_keys =
    std::to_array<GoodputKey>({{"ttft", &GoodputLimits::ttft},
                               {"tpot", &GoodputLimits::tpot},
                               {"itl", &GoodputLimits::itl},
                               {"ntpot", &GoodputLimits::ntpot},
                               {"request_latency", &GoodputLimits::request_latency}});

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == npos;
}

Node map_node(const Origin& origin) { return {.kind = Kind::map, .origin = origin}; }

Node fixed_length(const Node& tokens) {
  Node distribution = map_node(tokens.origin);
  distribution.reach("type", tokens.origin).assign(text_node("fixed"));
  distribution.reach("mean", tokens.origin).assign(tokens);
  return distribution;
}

class Editor {
 public:
  Editor(Node& root, const std::vector<Flag>& flags) : root_{root}, flags_{flags} {}

  void apply() {
    refuse_conflicts();
    if (const auto url = given("--url")) point_at_server(*url);
    if (const Node& type = root_["server.type"]; type.text == "sim" && type.origin.is_flag)
      forget("server", {"base_url", "cert_path", "key_path"});
    if (const auto trace = given("--trace")) replay(*trace);
    if (const auto log = given("--replay")) replay_requests(*log);
    if (const auto dataset = given("--dataset")) use_dataset(*dataset);
    if (const auto rate = given("--rate")) {
      use_one_stage(root_["load.type"].text == "poisson" ? "poisson" : "constant", "rate", *rate);
    }
    if (const auto level = given("--concurrency")) use_one_stage("concurrent", "concurrency_level", *level);
    if (!has_only_accuracy(root_)) {
      add_quick_load();
    } else if (is_block("data")) {
      set_if_absent("data.type", text_node("mock"));  // Which needs no lengths, as none of it is sent.
    }
    if (const auto duration = given("--duration")) end_stages_by("duration", *duration);
    if (const auto requests = given("--requests")) end_stages_by("num_requests", *requests);
    if (const auto tokens = given("--input-len")) fix_length("data.input_distribution", *tokens);
    if (const auto tokens = given("--output-len")) fix_length("data.output_distribution", *tokens);
    if (const auto length = given("--warmup")) warm_up(*length);
    edit_requests();
    edit_reports();
    // A file that asks for inference-perf's mock prompts also gets its default of whole replies.
    if (root_["data.type"].text == "mock" && !root_["data.type"].origin.is_flag && is_block("api"))
      set_if_absent("api.streaming", text_node("false"));
  }

 private:
  std::vector<Node> all_given(std::string_view name) const {
    std::vector<Node> values;
    for (const Flag& flag : flags_) {
      if (flag.name == name) values.push_back(text_node(flag.value, {.source = flag.name, .is_flag = true}));
    }
    return values;
  }

  std::optional<Node> given(std::string_view name) const {
    const std::vector<Node> values = all_given(name);
    return values.empty() ? std::nullopt : std::optional{values.back()};
  }

  // A map or a list that a flag adds to. A value of another shape is left for the check to refuse.
  Node& collection(std::string_view path, Kind kind, const Origin& origin) {
    Node& node = root_.reach(path, origin);
    if (!node.is_set()) node.kind = kind;
    return node;
  }

  void add_entry(std::string_view path, std::string_view key, std::string_view value, const Origin& origin) {
    collection(path, Kind::map, origin)
        .put({.kind = Kind::text, .text = std::string{value}, .key = std::string{key}, .origin = origin});
  }

  // A saved config has them already.
  void add_items(std::string_view path, const std::vector<Node>& items) {
    for (const Node& item : items) {
      std::vector<Node>& all = collection(path, Kind::list, item.origin).children;
      if (std::ranges::count(all, item.text, &Node::text) == 0) all.push_back(item);
    }
  }

  void edit_requests() {
    if (const auto chat = given("--chat"))
      set("api.type", text_node(chat->is_true() ? "chat" : "completion", chat->origin));
    for (const Node& header : all_given("--header")) {
      const std::string_view text = header.text;
      const std::size_t end = text.find_first_of(":=");
      // It is not shown, as it may be a secret.
      if (end == npos)
        throw UsageError{"--header needs a name and a value", "write --header 'X-Team: search'"};
      add_entry("api.headers", trim(text.substr(0, end)), text.substr(end + 1), header.origin);
    }
    if (const auto wait = given("--wait"))
      set("server.wait", wait->text.empty() ? text_node(std::string{usual_wait}, wait->origin) : *wait);
  }

  void warm_up(const Node& length) {
    const bool is_count = is_digits(length.text);
    if (!is_count && !parse_duration(length.text)) {
      throw UsageError{
          fmt::format(R"(--warmup: "{}" is neither a count nor a time)", excerpt(length.text, 40)),
          "write 20 for twenty requests, or 30s for half a minute"};
    }
    if (parse_duration(length.text) == 0s) {
      set("load.warmup", {.origin = length.origin});
      return;
    }
    set(is_count ? "load.warmup.num_requests" : "load.warmup.duration", length);
    Node& warmup = root_.reach("load.warmup", {});
    const char* const other = is_count ? "duration" : "num_requests";
    if (const Origin* flag = flag_behind(warmup[other])) throw_conflict("--warmup", flag->source);
    warmup.erase(other);
  }

  void edit_reports() {
    add_targets(all_given("--slo"));
    add_items("api.upstream_headers", all_given("--split-by"));
    for (const auto& [flag, key] :
         {std::pair{"--scrape", "metrics.scrape.urls"}, {"--dcgm", "metrics.scrape.dcgm_urls"}}) {
      const std::vector<Node> urls = all_given(flag);
      if (urls.empty() || !is_block("metrics")) continue;
      // Beside a Prometheus, the check refuses them.
      if (root_["metrics.type"].text != "prometheus")
        set("metrics.type", text_node("scrape", urls.front().origin));
      add_items(key, urls);
    }
    if (const auto list = given("--goodput")) {
      const GoodputLimits limits = parse_goodput(list->text);
      Node constraints = map_node(list->origin);
      for (const auto& [name, limit] : goodput_keys) {
        if (limits.*limit)
          constraints.reach(name, list->origin).assign(number_node(to_seconds(*(limits.*limit))));
      }
      set("report.goodput.constraints", std::move(constraints));
    }
    if (const auto csv = given("--csv")) set("report.csv", *csv);
    for (const Node& pair : all_given("--label")) {
      const RunLabel label = parse_label(pair.text);
      add_entry("report.labels", label.key, label.value, pair.origin);
    }
  }

  // They go ahead of a file's, which has them already if a run saved it.
  void add_targets(const std::vector<Node>& targets) {
    if (targets.empty()) return;
    std::vector<Node>& all = collection("report.thresholds", Kind::list, targets.front().origin).children;
    for (const Node& target : targets) {
      check_target(target.text);
      std::erase_if(all, [&](const Node& known) { return trim(known.text) == trim(target.text); });
    }
    all.insert(all.begin(), targets.begin(), targets.end());
  }

  // The flag that set the node, or a key beneath it.
  static const Origin* flag_behind(const Node& node) {
    if (node.origin.is_flag) return &node.origin;
    for (const Node& child : node.children) {
      if (const Origin* origin = flag_behind(child)) return origin;
    }
    return nullptr;
  }

  void set(std::string_view path, Node value) {
    const Origin* other = flag_behind(root_[path]);
    if (other && !same_value(root_[path], value)) throw_conflict(value.origin.source, other->source);
    Node& target = root_.reach(path, value.origin);
    target.assign(std::move(value));
  }

  void set_if_absent(std::string_view path, Node value) {
    if (!root_[path].written) root_.reach(path, {}).assign(std::move(value));
  }

  // Or one that is not written. Anything else must reach the check as it is.
  bool is_block(std::string_view path) const { return !root_[path].written || root_[path].is_map(); }

  // Removes what a file says about a choice that a flag has replaced.
  void forget(std::string_view section, std::initializer_list<std::string_view> keys) {
    Node* parent = root_.find(section);
    for (const std::string_view key : keys) {
      if (parent && !flag_behind((*parent)[key])) parent->erase(key);
    }
  }

  void refuse_conflicts() const {
    constexpr auto pairs = std::to_array<std::array<std::string_view, 2>>({{"--rate", "--concurrency"},
                                                                           {"--duration", "--requests"},
                                                                           {"--rate", "--trace"},
                                                                           {"--concurrency", "--trace"},
                                                                           {"--trace", "--requests"},
                                                                           {"--rate", "--replay"},
                                                                           {"--concurrency", "--replay"},
                                                                           {"--replay", "--requests"},
                                                                           {"--replay", "--trace"},
                                                                           {"--replay", "--dataset"}});
    for (const auto& [flag, other] : pairs) {
      if (given(flag) && given(other)) throw_conflict(flag, other);
    }
  }

  void point_at_server(const Node& url) {
    if (root_["server.type"].text != "sim" && root_["server.type"].text != "mock") return;
    set("server.type", {.origin = url.origin});
    forget("server", {"sim"});
  }

  void use_load_type(const std::string& type, const Origin& origin) {
    set("load.type", text_node(type, origin));
    forget("load", {"sweep"});
    if (type != "trace_replay") forget("load", {"trace"});
    if (type != "concurrent") forget("load", {"ramp_up"});
    if (type == "concurrent") forget("load", {"on_overload"});
    if (type == "concurrent" || type == "trace_replay") forget("load", {"arrival", "burstiness"});
    // inference-perf saves a closed loop with 0 here.
    if (type == "concurrent" || root_["load.worker_max_concurrency"].text == "0")
      forget("load", {"worker_max_concurrency"});
  }

  void replay(const Node& file) {
    use_load_type("trace_replay", file.origin);
    set("load.trace.file", file);
    forget("load", {"stages"});
    if (root_["data.type"].text == "mock") forget("data", {"type"});
    forget("data", {"trace"});
    if (!given("--input-len") && !given("--output-len"))
      forget("data", {"input_distribution", "output_distribution"});
  }

  void replay_requests(const Node& file) {
    replay(file);
    forget("data", {"path", "shared_prefix", "multimodal", "corpus_file_path", "mix"});
    set("data.type", text_node("request_log", file.origin));
    set_if_absent("api.type", text_node("chat"));
  }

  // A config's own type of dataset stays. Any other data gives way, with the lengths that were meant for it.
  void use_dataset(const Node& path) {
    constexpr std::array<std::string_view, 6> datasets{
        "file", "shareGPT", "cnn_dailymail", "billsum_conversations", "infinity_instruct", "visionarena"};
    if (std::ranges::count(datasets, root_["data.type"].text) == 0) {
      if (root_["data.type"].written) forget("data", {"input_distribution", "output_distribution"});
      forget("data", {"trace", "shared_prefix", "multimodal", "corpus_file_path", "mix"});
      set("data.type", text_node("file", path.origin));
    }
    set("data.path", path);
    // Chat takes both prompts and messages, and the file is not opened to check a config.
    const bool wants_chat = root_["data.type"].text == "file" || root_["data.type"].text == "visionarena";
    if (wants_chat && root_["data.use_chat_template"].text != "true")
      set_if_absent("api.type", text_node("chat"));
  }

  // The stage is as long as the first one that it replaces.
  void use_one_stage(const std::string& type, std::string_view key, const Node& value) {
    const bool was_replay = root_["load.type"].text == "trace_replay";
    const Node& stages = root_["load.stages"];
    const Node old = stages.children.empty() || was_replay ? Node{} : stages.children.front();
    Node stage = map_node(value.origin);
    stage.reach(key, value.origin).assign(value);
    const Node& length = old["num_requests"].is_set() ? old["num_requests"] : old["duration"];
    stage.put(length.is_set()
                  ? length
                  : Node{.kind = Kind::text, .text = std::string{quick_seconds}, .key = "duration"});
    if (was_replay) keep_trace_lengths();
    use_load_type(type, value.origin);
    set("load.stages", {.kind = Kind::list, .children = {stage}, .origin = value.origin});
  }

  // A replay that becomes another load goes on taking its lengths from the trace.
  void keep_trace_lengths() {
    set_if_absent("data.type", text_node("random"));
    const bool has_lengths = root_["data.trace"].is_set() || root_["data.input_distribution"].is_set();
    const bool follows_trace =
        root_["data.type"].text == "random" || root_["data.type"].text == "request_log";
    if (has_lengths || !follows_trace || !root_["load.trace"].is_map()) return;
    Node trace = root_["load.trace"];
    trace.erase("speed");
    root_.reach("data.trace", {}).assign(std::move(trace));
  }

  void end_stages_by(std::string_view key, const Node& value) {
    if (root_["load.type"].text == "trace_replay") {
      if (key != "duration")
        throw_conflict("--requests", "a trace replay", "shorten a replay with --duration");
      set("load.trace.duration", value);
      return;
    }
    if (root_["load.sweep"].is_map()) {
      if (key != "duration") throw_conflict("--requests", "a sweep", "shorten its stages with --duration");
      set("load.sweep.stage_duration", value);
      return;
    }
    if (given("--load.stages")) throw_conflict(value.origin.source, "--load.stages");
    for (Node& stage : root_.reach("load.stages", value.origin).children) {
      if (!stage.is_map()) continue;
      stage.erase("duration");
      stage.erase("num_requests");
      if (stage["concurrency_level"].is_set()) stage.erase("rate");
      stage.reach(key, value.origin).assign(value);
    }
    if (!root_["load.stages"].is_set()) root_.at("load").erase("stages");
  }

  void fix_length(std::string_view path, const Node& tokens) {
    const bool replaces_trace = given("--input-len") && given("--output-len");
    if (const Origin* other = flag_behind(root_["data.trace"]); other && replaces_trace)
      throw_conflict(tokens.origin.source, other->source);
    const bool is_formula = tokens.text.find('(') != npos;
    if (!is_formula && !is_digits(tokens.text))
      throw UsageError{tokens.origin.source + " takes a whole number of tokens",
                       "or a formula such as 'Normal(512, 128)'"};
    set(path, is_formula ? tokens : fixed_length(tokens));
    if (replaces_trace) forget("data", {"trace"});
  }

  void add_quick_load() {
    if (!root_["server"].is_set() || !is_block("load")) return;
    const auto has_rate = [](const Node& stage) { return stage["rate"].is_set(); };
    if (root_["load.trace"].is_set() && std::ranges::none_of(root_["load.stages"].children, has_rate))
      set_if_absent("load.type", text_node("trace_replay"));
    if (root_["load.stages"].written || root_["load.sweep"].written) return;
    set_if_absent("load.type", text_node("concurrent"));
    if (root_["load.type"].text != "concurrent") return;
    Node stage = map_node({});
    stage.reach("concurrency_level", {}).assign(text_node(std::string{quick_concurrency}));
    stage.reach("duration", {}).assign(text_node(std::string{quick_seconds}));
    set_if_absent("load.stages", {.kind = Kind::list, .children = {stage}});
  }

  Node& root_;
  const std::vector<Flag>& flags_;
};

}  // namespace

std::span<const Shortcut> shortcuts() { return all_shortcuts; }

GoodputLimits parse_goodput(std::string_view list) {
  GoodputLimits limits;
  for (const std::string_view item : items_of(list.empty() ? "," : list, ',')) {
    const std::size_t equals = item.find('=');
    const auto* key = std::ranges::find(goodput_keys, trim(item.substr(0, equals)), &GoodputKey::name);
    if (key == goodput_keys.end() || equals == npos) {
      throw UsageError{
          fmt::format(R"(--goodput: "{}" is not a limit)", excerpt(item, 40)),
          "write ttft=200ms,tpot=20ms; the names are ttft, tpot, itl, ntpot and request_latency"};
    }
    const std::string_view time = trim(item.substr(equals + 1));
    limits.*key->limit = parse_duration(time);
    if (!(limits.*key->limit)) {
      throw UsageError{fmt::format(R"(--goodput: "{}" is not a time)", excerpt(time, 40)),
                       "give a unit: 200ms, 30s, 1m30s"};
    }
  }
  return limits;
}

RunLabel parse_label(std::string_view pair) {
  const std::size_t equals = pair.find('=');
  const std::string_view key = trim(pair.substr(0, equals));
  if (equals == npos || key.empty() || !is_valid_utf8(pair)) {
    throw UsageError{fmt::format(R"(--label: "{}" is not KEY=VALUE)", excerpt(pair, 40)),
                     "write --label commit=4f2a9c1"};
  }
  return {std::string{key}, std::string{pair.substr(equals + 1)}};
}

void check_target(std::string_view target) {
  try {
    expr::parse_target(target);
  } catch (const Error& error) {
    const Diagnostic& cause = error.diagnostics().front();
    throw UsageError{"--slo: " + cause.problem, cause.hint};
  }
}

void apply_shortcuts(Node& root, const std::vector<Flag>& flags) { Editor{root, flags}.apply(); }

}  // namespace inferometer::config
