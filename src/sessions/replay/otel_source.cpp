#include <fmt/core.h>

#include <map>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "sessions/replay/catalog.hpp"
#include "sessions/replay/otel_calls.hpp"
#include "sessions/replay/otel_nesting.hpp"

namespace inferometer::workload {
namespace {

void unpack_flat(json::Value& record) {
  unpack_spans(record);
  NestedCalls nested;
  for (const json::Value& span : record["spans"].children) nested.add(span, SpanLayout::flat);
  nested.close();
  nested.remove_copies(record);
}

class OtelSessions final : public SessionCatalog {
 public:
  explicit OtelSessions(const Plan& run) : SessionCatalog{run} {
    read_records(list_session_files(plan(), ""), plan(), std::nullopt,
                 [&](const std::string& json, const RecordOrigin& origin) { take(json, origin); });
    nested_.close();
    std::map<std::string, int> uses;
    for (auto& [key, session] : gathered_) {
      const int use = ++uses[key.first];
      const std::string id = use == 1 ? key.first : fmt::format("{}-{}", key.first, use);
      json::Value record = load(session);
      if (record["spans"].children.empty()) continue;
      record.children.push_back(text_member("session_id", id));
      consider(std::move(session), record, nullptr);
    }
    gathered_.clear();
    close();
    if (unsubstituted_ > 0 && run.data.sessions->history == History::live) {
      log::warning({.problem = fmt::format("in {} of {}, an earlier reply was split up or changed, so it is "
                                           "sent as recorded, not live",
                                           with_commas(unsubstituted_), count_of(calls_, "call")),
                    .hint = "the server cannot find such a reply in its prefix cache"});
    }
    if (unread_tool_lists_ > 0) {
      log::warning(
          {.problem = fmt::format("in {} of {}, gen_ai.tool.definitions is not JSON, so no tools are sent",
                                  with_commas(unread_tool_lists_), count_of(calls_, "call"))});
    }
  }

 private:
  // A conversation's id and, for our own spans, its trace: every run gives its conversations the same ids.
  using Key = std::pair<std::string, std::string>;

  void take(const std::string& json, const RecordOrigin& origin) {
    json::Value record = parse_json(json);
    if (!holds_standard_spans(record)) {
      unpack_flat(record);
      consider({.origin = origin}, record, &json);
      return;
    }
    // An exporter sends spans in batches, so a session's may be anywhere in any of the files.
    std::map<Key, json::Value> batches;
    for (json::Value& span : flatten_standard_spans(record)) {
      nested_.add(span, SpanLayout::standard);
      const std::string& phase = span["attributes"]["inferometer.phase"].text;
      if (!is_model_call(span, SpanLayout::standard) || (!phase.empty() && phase != "measure")) continue;
      const Key key{session_of(span), phase.empty() ? "" : span["trace_id"].text};
      batches[key].children.push_back(std::move(span));
    }
    for (auto& [id, spans] : batches) {
      spans.kind = json::Value::Kind::list;
      RecordedSession& session =
          gathered_.try_emplace(id, RecordedSession{.origin = origin, .is_gathered = true}).first->second;
      session.pieces.push_back(spool().add(spans.json()));
    }
  }

  // `json` is the record's text, if that is not in the spool yet.
  void consider(RecordedSession session, json::Value& record, const std::string* json) {
    try {
      add_summary(record, session.origin.file);
      session.id = record["session_id"].text;
      if (has_filter() && !passes_filter(filtered_part(record), session.origin)) return;
      const OtelSession calls = read_calls(session, record);
      calls_ += calls.calls.size();
      unread_tool_lists_ += calls.unread_tool_lists;
      unsubstituted_ += count_unsubstituted(calls.outline, link_calls(calls.outline, plan().max_wait));
      if (json) session.pieces.push_back(spool().add(*json));
    } catch (const BadRow& bad) {
      session.fault = bad.what();
    }
    add(std::move(session));
  }

  std::string filtered_part(const json::Value& record) const {
    json::Value part{.kind = json::Value::Kind::object};
    for (const json::Value& member : record.children) {
      if (filter_reads(member.key)) part.children.push_back(member);
    }
    return part.json();
  }

  json::Value load(const RecordedSession& session) const {
    if (!session.is_gathered) {
      json::Value record = parse_json(spool().read(session.pieces.front()));
      unpack_flat(record);
      return record;
    }
    json::Value record{.kind = json::Value::Kind::object};
    json::Value& spans = record.children.emplace_back(json::Value{json::Value::Kind::list, "spans"});
    for (const input::Spool::Place& piece : session.pieces) {
      json::Value batch = parse_json(spool().read(piece));
      std::ranges::move(batch.children, std::back_inserter(spans.children));
    }
    nested_.remove_copies(record);
    return record;
  }

  OtelSession read_calls(const RecordedSession& session, const json::Value& record) const {
    OtelSession calls = read_otel_session(
        record["spans"], session.is_gathered ? SpanLayout::standard : SpanLayout::flat, plan());
    match_outputs(calls);
    return calls;
  }

  SessionGraph build(const RecordedSession& session, std::uint64_t place) const override {
    SessionGraph graph;
    graph.id =
        fmt::format("trace{}_{}", place, session.id.empty() ? fmt::format("session_{}", place) : session.id);
    if (session.fault) return graph;
    const auto calls = std::make_shared<const OtelSession>(read_calls(session, load(session)));
    graph.turns = link_calls(calls->outline, plan().max_wait);
    graph.content = [calls, turns = graph.turns](std::uint32_t turn) {
      return calls->content(turn, turns[turn]);
    };
    return graph;
  }

  std::map<Key, RecordedSession> gathered_;
  NestedCalls nested_;  // Of standard spans.
  std::uint64_t calls_ = 0, unsubstituted_ = 0, unread_tool_lists_ = 0;
};

}  // namespace

std::unique_ptr<const SessionSource> make_otel_sessions(const DataInputs& inputs) {
  return std::make_unique<OtelSessions>(inputs.plan);
}

}  // namespace inferometer::workload
