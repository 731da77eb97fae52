#include "compat/serving/draft.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/number.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"
#include "model/routes.hpp"

namespace inferometer::compat::serving {

constexpr std::int64_t longest_wait_s = 21'600;

// As the tools do, it waits six hours for a reply and lets the server refuse what is too long.
Draft::Draft() {
  set("load.request_timeout", longest_wait_s);
  set("data.overflow", "send");
  set_on("report.log_blocks", false);
}

void Draft::set(std::string_view path, json::Value value) {
  json::Value* place = &config_;
  for (const std::string_view key : items_of(path, '.')) {
    const auto child = std::ranges::find(place->children, key, &json::Value::key);
    place = child == place->children.end() ? &place->put(key, {}) : &*child;
  }
  value.key = place->key;
  *place = std::move(value);
}

void Draft::add_to_body(const json::Value& fields) {
  json::Value body = config_["api"]["extra_body"];
  for (const json::Value& field : fields.children) body.put(field.key, field);
  if (body.is_set()) set("api.extra_body", std::move(body));
}

void Draft::set_api(ApiType api) {
  api_ = api;
  set("api.type", name_of(api));
}

std::string base_url_of(const CommandLine& line, std::int64_t port) {
  std::string url = line.text("--base-url");
  while (url.ends_with('/')) url.pop_back();
  if (!url.empty()) return url;
  const std::string host = line.text("--host");
  const bool is_ipv6 = std::ranges::count(host, ':') > 1 && !host.starts_with('[');
  return fmt::format("http://{}:{}", is_ipv6 ? '[' + host + ']' : host, port);
}

void set_endpoint(const CommandLine& line, Draft& draft) {
  const std::string endpoint =
      line.has("--endpoint") ? line.text("--endpoint") : std::string{traits_of(draft.api()).route};
  const std::string url = base_url_of(line, line.whole("--port", 1, 65535)) + endpoint;
  if (api_at(url.substr(0, url.find('?'))) != draft.api()) {
    throw Error{fmt::format("--endpoint is \"{}\", which does not take the requests of --backend {}",
                            excerpt(endpoint.substr(0, endpoint.find('?')), 80), line.text("--backend")),
                fmt::format("give --endpoint {}, or another backend", traits_of(draft.api()).route)};
  }
  draft.set("server.base_url", url);
}

void set_model(const CommandLine& line, Draft& draft) {
  const std::string model = line.text("--model");
  const std::string served = line.text("--served-model-name");
  if (!model.empty() || !served.empty()) draft.set("server.model_name", served.empty() ? model : served);
  // Unset, it is that of the model that is asked for.
  std::string tokenizer = line.text("--tokenizer");
  if (tokenizer.empty() && !served.empty() && served != model) tokenizer = model;
  if (!tokenizer.empty()) draft.set("tokenizer.pretrained_model_name_or_path", tokenizer);
}

void set_deepseek_v4_template(Draft& draft) {
  draft.set("tokenizer.chat_template",
            "<｜begin▁of▁sentence｜>{% for message in messages %}"
            "{{ '<｜User｜>' if message.role == 'user' }}{{ message.content }}{% endfor %}<｜Assistant｜>"
            "{{ '</think>' if thinking is false or enable_thinking is false else '<think>' }}");
}

void set_ignore_eos(bool ignores, Draft& draft) {
  if (!ignores || !draft.generates() || draft.api() == ApiType::transcriptions) {
    draft.set_on("server.ignore_eos", false);
  } else if (draft.api() != ApiType::sglang_generate) {
    draft.add_to_body(json::object({{"ignore_eos", json::boolean(true)}}));
  }
}

json::Value set_goodput(const CommandLine& line, Draft& draft) {
  json::Value limits = json::object();
  for (const std::string& limit : line.list("--goodput")) {
    const std::string metric = limit.substr(0, limit.find(':'));
    const double ms =
        parse_number<double>(limit.substr(std::min(metric.size() + 1, limit.size()))).value_or(-1);
    if ((metric != "ttft" && metric != "tpot" && metric != "e2el") || std::isnan(ms) || ms < 0 ||
        ms >= 1e11) {
      throw Error{fmt::format("--goodput cannot take \"{}\"", excerpt(limit, 40)),
                  "write ttft, tpot or e2el, a colon, and milliseconds, as in ttft:200"};
    }
    limits.put(metric, json::real(ms));
    draft.set("report.goodput.constraints." + (metric == "e2el" ? "request_latency" : metric),
              json::real(ms / 1000));
  }
  return limits;
}

void set_adapters(const flags::Arguments& names, double falling_by, Draft& draft) {
  if (names.empty()) return;
  const auto weight = [&](std::size_t i) { return std::pow(falling_by, -static_cast<double>(i)); };
  double total = 0;
  for (std::size_t i = 0; i < names.size(); ++i) total += weight(i);
  json::Value splits = json::list();
  for (std::size_t i = 0; i < names.size(); ++i)
    splits.add(json::object({{"name", json::text(names[i])}, {"split", json::real(weight(i) / total)}}));
  draft.set("load.lora_traffic_split", std::move(splits));
}

void set_warmup(std::int64_t requests, Draft& draft) {
  if (requests <= 0) return;
  draft.set("load.warmup.num_requests", requests);
  draft.set("load.warmup.drain_timeout", longest_wait_s);
  draft.set_on("load.warmup.at_once");
}

json::Value open_stage(const Load& load, Draft& draft) {
  draft.set("load.type", "poisson");
  const bool is_even = std::isinf(load.burstiness);
  const std::string_view drawn = load.is_scaled ? "scaled" : "gamma";
  draft.set("load.arrival", is_even ? "even" : drawn);
  if (!is_even) draft.set("load.burstiness", json::real(load.burstiness));
  if (load.concurrency) draft.set("load.worker_max_concurrency", *load.concurrency);
  return json::object({{"rate", json::real(load.rate)}, {"num_requests", json::integer(load.requests)}});
}

void set_load(const Load& load, Draft& draft) {
  if (!std::isinf(load.rate)) {
    draft.set("load.stages", json::list({open_stage(load, draft)}));
    return;
  }
  const std::int64_t level = std::min(load.concurrency.value_or(load.requests), load.requests);
  draft.set("load.type", "concurrent");
  draft.set("load.stages", json::list({json::object({{"concurrency_level", json::integer(level)},
                                                     {"num_requests", json::integer(load.requests)}})}));
}

void set_trace(json::Value trace, std::optional<double> speed, const Load& load, Draft& draft) {
  draft.set("data.type", "random");
  draft.set_on("load.single_pass");
  if (!speed) {
    draft.set("data.trace", std::move(trace));
    set_load(load, draft);
    return;
  }
  trace.put("speed", json::real(*speed));
  draft.set("load.type", "trace_replay");
  draft.set("load.trace", std::move(trace));
  draft.set("load.stages", json::list({json::object({{"num_requests", json::integer(load.requests)}})}));
  if (load.concurrency) draft.set("load.worker_max_concurrency", *load.concurrency);
}

json::Value lengths(std::int64_t least, std::int64_t most) {
  return counts(std::max<std::int64_t>(least, 1), most);
}

json::Value counts(std::int64_t least, std::int64_t most) {
  if (most <= least) return json::object({{"type", json::text("fixed")}, {"mean", json::integer(least)}});
  return json::object(
      {{"type", json::text("uniform")}, {"min", json::integer(least)}, {"max", json::integer(most)}});
}

json::Value lengths_up_to(const CommandLine& line, std::string_view length_flag,
                          std::string_view ratio_flag) {
  const double ratio = line.real(ratio_flag);
  if (ratio < 0 || ratio > 1)
    throw Error{fmt::format("{} must be from 0 to 1", ratio_flag), "1 gives fixed lengths"};
  const std::int64_t length = line.whole(length_flag, 0);
  return lengths(static_cast<std::int64_t>(static_cast<double>(length) * ratio), length);
}

void set_random(json::Value input, json::Value output, std::int64_t prefix, Draft& draft) {
  if (prefix > 0) {
    set_shared_prefix(1, 1, lengths(prefix), std::move(input), std::move(output), draft);
    draft.set_on("data.shared_prefix.fresh_questions");
    return;
  }
  draft.set("data.type", "random");
  draft.set("data.input_distribution", std::move(input));
  if (draft.generates()) draft.set("data.output_distribution", std::move(output));
}

void set_shared_prefix(std::int64_t groups, std::int64_t each, json::Value prefix, json::Value question,
                       json::Value output, Draft& draft) {
  draft.set("data.type", "shared_prefix");
  draft.set("data.shared_prefix.num_groups", groups);
  draft.set("data.shared_prefix.num_prompts_per_group", each);
  draft.set("data.shared_prefix.system_prompt_len", std::move(prefix));
  draft.set("data.shared_prefix.question_len", std::move(question));
  if (draft.generates()) draft.set("data.shared_prefix.output_len", std::move(output));
  draft.set_on("data.shared_prefix.one_message");
}

void set_rows(std::string_view type, const std::string& path, std::string_view transform, Draft& draft) {
  draft.set("data.type", type);
  if (!path.empty()) draft.set("data.path", path);
  if (!transform.empty()) draft.set("data.transform", transform);
  draft.set_on("data.preload");
  draft.set_on("data.shuffle");
}

std::string text_literal(const std::string& text) {
  std::string literal;
  for (const char c : json::text(text).json()) literal += c == '`' ? "\\u0060" : std::string(1, c);
  return '`' + literal + '`';
}

std::string of_category(const std::string& category, std::string_view row) {
  return category.empty() ? std::string{row}
                          : fmt::format("category == {} && {}", text_literal(category), row);
}

std::string dataset_path(const CommandLine& line) {
  std::string path = line.text("--dataset-path");
  if (path.empty())
    throw Error{fmt::format("--dataset-name {} needs --dataset-path", line.text("--dataset-name"))};
  return path;
}

}  // namespace inferometer::compat::serving
