#include "sessions/replay/weka_trace.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/json_text.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "datasets/row_json.hpp"
#include "input/values.hpp"
#include "sessions/replay/outline.hpp"

// A long trace lists millions of hashes, which is too many for a json::Value.
namespace inferometer::workload {
namespace {

using Element = simdjson::dom::element;

constexpr double max_tokens = 1e8;

Element parse(simdjson::dom::parser& parser, std::string_view json) {
  Element root;
  if (const auto error = parser.parse(json.data(), json.size()).get(root); error != simdjson::SUCCESS)
    throw BadRow{fmt::format("it is not JSON: {}", simdjson::error_message(error))};
  return root;
}

std::optional<Element> member(Element object, std::string_view key, bool is_required) {
  Element value;
  if (object[key].get(value) == simdjson::SUCCESS && !value.is_null()) return value;
  if (!is_required) return std::nullopt;
  throw BadRow{fmt::format("\"{}\" is missing from {}", key, excerpt(simdjson::minify(object), 60))};
}

[[noreturn]] void refuse(std::string_view key, Element value, std::string_view wanted) {
  throw BadRow{fmt::format("\"{}\" is {}, not {}", key, excerpt(simdjson::minify(value), 40), wanted)};
}

double number(Element object, std::string_view key, bool is_required, double most) {
  const std::optional<Element> value = member(object, key, is_required);
  if (!value) return 0;
  double result = -1;
  if (value->is_string()) {
    result = parse_number<double>(value->get_string().value_unsafe()).value_or(-1);
  } else if (value->is_number()) {
    result = value->get_double().value_unsafe();
  }
  if (std::isnan(result) || result < 0 || result > most)
    refuse(key, *value, fmt::format("a number from 0 to {}", most));
  return result;
}

std::int64_t count(Element object, std::string_view key, bool is_required = false) {
  const double value = number(object, key, is_required, max_tokens);
  if (value != std::floor(value)) refuse(key, *member(object, key, true), "a whole number");
  return static_cast<std::int64_t>(value);
}

Duration seconds(Element object, std::string_view key, bool is_required = false) {
  return std::chrono::round<std::chrono::milliseconds>(
      from_seconds(number(object, key, is_required, max_seconds)));
}

std::string text(Element object, std::string_view key, bool is_required = false) {
  const std::optional<Element> value = member(object, key, is_required);
  if (!value) return {};
  return value->is_string() ? std::string{value->get_string().value_unsafe()} : simdjson::minify(*value);
}

void for_each(Element object, std::string_view key, bool is_required, const auto& visit) {
  const std::optional<Element> list = member(object, key, is_required);
  if (!list) return;
  if (!list->is_array()) refuse(key, *list, "a list");
  for (const Element item : simdjson::dom::array{*list}) visit(item);
}

std::uint64_t read_hash(Element hash) {
  if (hash.is_uint64()) return hash.get_uint64().value_unsafe();
  if (hash.is_int64()) return static_cast<std::uint64_t>(hash.get_int64().value_unsafe());
  const std::string spelled =
      hash.is_string() ? std::string{hash.get_string().value_unsafe()} : simdjson::minify(hash);
  const input::Parsed<std::int64_t> whole = input::parse_count(spelled, ',');
  if (!whole.problem.empty()) refuse("hash_ids", hash, "a whole number");
  return static_cast<std::uint64_t>(whole.value);
}

WekaRequest read_request(Element entry) {
  if (const std::string type = text(entry, "type"); !type.empty() && type != "n" && type != "s")
    refuse("type", *member(entry, "type", true), "n, s or, at the top, subagent");
  WekaRequest request;
  request.start = seconds(entry, "t", true);
  request.duration = seconds(entry, "api_time");
  // Recorded as the gap after the last request, which is negative where they overlap.
  if (!text(entry, "think_time").starts_with('-')) request.think_time = seconds(entry, "think_time");
  request.model = text(entry, "model");
  request.input = count(entry, "in", true);
  request.output = count(entry, "out", true);
  for_each(entry, "hash_ids", false, [&](Element hash) { request.hashes.push_back(read_hash(hash)); });
  return request;
}

std::int64_t system_tokens(Element agent) {
  return count(agent, "tool_tokens") + count(agent, "system_tokens");
}

std::vector<WekaStream> read_subagent(Element run) {
  const Duration spawned = seconds(run, "t", true);
  const std::string agent = text(run, "agent_id", true);
  std::vector<WekaRequest> requests;
  for_each(run, "requests", false, [&](Element entry) {
    WekaRequest& request = requests.emplace_back(read_request(entry));
    if (request.start < spawned) request.start += spawned;
    check_call_count(requests.size());
  });
  std::ranges::stable_sort(requests, {}, &WekaRequest::start);
  std::vector<WekaStream> streams;
  for (WekaRequest& request : requests) {
    auto free = std::ranges::find_if(streams, [&](const WekaStream& stream) {
      return stream.requests.back().start + stream.requests.back().duration <= request.start;
    });
    if (free == streams.end())
      free = streams.insert(free, {fmt::format("sa_{}_s{}", agent, streams.size()), system_tokens(run)});
    free->requests.push_back(std::move(request));
  }
  return streams;
}

}  // namespace

WekaTrace read_weka_trace(std::string_view json, std::int64_t default_block_size) {
  simdjson::dom::parser parser;
  const Element root = parse(parser, json);
  WekaTrace trace;
  trace.id = text(root, "id", true);
  trace.block_size = count(root, "block_size");
  if (trace.block_size == 0) trace.block_size = default_block_size;
  trace.streams.push_back({"parent", system_tokens(root)});
  for_each(root, "requests", true, [&](Element entry) {
    if (text(entry, "type") == "subagent") {
      std::ranges::move(read_subagent(entry), std::back_inserter(trace.streams));
    } else {
      trace.streams.front().requests.push_back(read_request(entry));
    }
  });
  std::ranges::stable_sort(trace.streams.front().requests, {}, &WekaRequest::start);
  std::size_t calls = 0;
  for (const WekaStream& stream : trace.streams) calls += stream.requests.size();
  check_call_count(calls);
  return trace;
}

std::string weka_record(std::string_view json, const WekaTrace& trace, bool with_requests) {
  std::int64_t most = 0;
  std::int64_t total = 0;
  std::int64_t turns = 0;
  for (const WekaStream& stream : trace.streams) {
    for (const WekaRequest& request : stream.requests) {
      most = std::max(most, request.input + request.output);
      total += request.input + request.output;
      ++turns;
    }
  }
  simdjson::dom::parser parser;
  std::string record = "{";
  for (const auto [key, value] : simdjson::dom::object{parse(parser, json)}) {
    const bool is_replaced = key == "max_tokens" || key == "total_tokens" || key == "num_turns";
    if (!is_replaced && (key != "requests" || with_requests))
      record += fmt::format("{}: {}, ", json_string(key), simdjson::minify(value));
  }
  return record +
         fmt::format(R"("max_tokens": {}, "total_tokens": {}, "num_turns": {}}})", most, total, turns);
}

}  // namespace inferometer::workload
