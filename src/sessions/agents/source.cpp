#include "sessions/source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/json_text.hpp"
#include "base/text.hpp"
#include "prompts/lengths.hpp"
#include "sessions/agents/shape.hpp"
#include "sessions/replay/models.hpp"
#include "sessions/tool_calls.hpp"

// Puts text into the shapes of generated agent sessions.
namespace inferometer::workload {
namespace {

using Kind = AgentLine::Kind;

constexpr std::string_view dispatch_name = "dispatch_agent";
constexpr std::string_view dispatch_description =
    "Starts a helper on a task. Its report comes later, in a message.";
constexpr std::int64_t call_margin = 64;  // Tokens that a live tool call may have beyond the made-up one.

// The limit on the argument lets a server that enforces the schema finish the call within its budget.
std::string definition(std::string_view name, std::string_view description, const ThemeSizes& sizes) {
  return fmt::format(
      R"({{"type": "function", "function": {{"name": "{}", "description": {}, "parameters": {{"type": "object", )"
      R"("properties": {{"input": {{"type": "string", "maxLength": {}}}}}, "required": ["input"], )"
      R"("additionalProperties": false}}}}}})",
      name, json_string(description), 4 * sizes.arguments);
}

std::string call_id(std::uint32_t call, std::size_t index) { return fmt::format("call_{}_{}", call, index); }

class AgentSessions final : public SessionSource {
 public:
  AgentSessions(const DataInputs& inputs, const SessionsPlan& sessions)
      : plan_{*sessions.agents},
        replay_{sessions.recorded},
        seed_{sessions.conversation.seed},
        // A predicted reply runs to its limit.
        call_margin_{inputs.plan.fleet ? 0 : call_margin},
        tokenizer_{inputs.tokenizer},
        words_{inputs.tokenizer, SpecialTokens::omit, seed_},
        root_system_{system_prompt("root")},
        helper_system_{system_prompt("helper")} {}

  std::optional<std::uint64_t> size() const override { return plan_.sessions; }

  SessionGraph make(const SessionKey& key) const override {
    SessionGraph graph;
    graph.id = fmt::format("synthN{}", key.position);
    const Rng rng = rng_for(seed_, "agent session", key.position);
    const auto session = std::make_shared<Session>(
        Session{shape_session(plan_, graph.id, replay_.max_wait, rng), rng.fork("text")});
    session->definitions = definitions_of(session->shape);
    graph.turns = std::move(session->shape.turns);
    graph.content = [this, session](std::uint32_t turn) { return content_of(*session, turn); };
    return graph;
  }

  std::string describe() const override { return count_of(plan_.sessions, "generated agent session"); }

 private:
  struct Session {
    AgentSession shape;
    Rng texts;
    std::string definitions;  // Of its tools, with commas between.

    std::string tool_name(std::uint32_t tool) const {
      return tool == shape.tools ? std::string{dispatch_name}
                                 : fmt::format("{}_{}", name_of(shape.theme), tool);
    }
  };

  CountedText text(Rng rng, std::int64_t tokens) const {
    return words_.make(rng.next(), std::max(tokens, words_.shortest()));
  }

  std::shared_ptr<const CountedText> system_prompt(std::string_view whose) const {
    return std::make_shared<CountedText>(
        text(rng_for(seed_, "agent system prompt", 0).fork(whose), plan_.system_length));
  }

  // The sessions of a theme have the same tools, as those of one product do.
  std::string definitions_of(const AgentSession& shape) const {
    const ThemeSizes sizes = sizes_of(shape.theme);
    std::vector<std::string>& known = definitions_[shape.theme];
    std::string joined;
    for (std::uint32_t tool = 0; tool < shape.tools; ++tool) {
      if (tool == known.size()) {
        const std::string name = fmt::format("{}_{}", name_of(shape.theme), tool);
        const std::int64_t room = sizes.definition - count_tokens(tokenizer_, definition(name, "", sizes));
        known.push_back(definition(name, text(rng_for(seed_, name, 0), room).text, sizes));
      }
      joined.append(tool > 0 ? ", " : "").append(known[tool]);
    }
    return joined;
  }

  // What stands in for a call's live reply, where that is missing or unfit.
  Message reply_of(const Session& session, std::uint32_t turn) const {
    const AgentCall& call = session.shape.calls[turn];
    const Rng rng = session.texts.fork("reply").fork(turn);
    if (call.tools.empty()) return {"assistant", text(rng, call.text_tokens).text};
    constexpr std::int64_t wrapping = 5;
    std::vector<wire::ToolCall> calls(call.tools.size());
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const CountedText input = text(rng.fork(i), sizes_of(session.shape.theme).arguments - wrapping);
      calls[i].id = call_id(turn, i);
      calls[i].name = session.tool_name(call.tools[i]);
      calls[i].arguments = fmt::format(R"({{"input": {}}})", json_string(input.text));
    }
    return {.role = "assistant", .fields = {{"tool_calls", tool_calls_json(calls)}}};
  }

  Message message_of(const Session& session, const AgentLine& line, Rng rng) const {
    const auto result = [&](std::string content) {
      return Message{
          "tool", std::move(content), {}, {{"tool_call_id", json_string(call_id(line.of, line.index))}}};
    };
    switch (line.kind) {
      case Kind::system:
        return {"system"};
      case Kind::task:
        return {"user", text(rng, line.tokens).text};
      case Kind::reply:
        return reply_of(session, line.of);
      case Kind::report:
        return {"user", reply_of(session, line.of).content};
      case Kind::result:
        return result(text(rng, line.tokens).text);
      case Kind::launched:
        return result("The helper has started, and will report when it is done.");
      case Kind::delegate:
        return {"user", fmt::format("Share the rest of the work among {}.", count_of(line.index, "helper"))};
      case Kind::conclude:
        break;
    }
    return {"user", "Use no more tools. Write down what you have found, in ordinary sentences."};
  }

  TurnContent content_of(const Session& session, std::uint32_t turn) const {
    const AgentCall& call = session.shape.calls[turn];
    TurnContent content;
    for (const AgentLine& line : call.lines) {
      if (line.kind == Kind::system) content.opening = call.is_root ? root_system_ : helper_system_;
      content.messages.push_back(
          message_of(session, line, session.texts.fork(turn).fork(content.messages.size())));
    }
    content.max_tokens =
        call.tools.empty()
            ? call.text_tokens
            : count_tokens(tokenizer_, reply_of(session, turn).fields.front().json) + call_margin_;
    content.model = served_model(replay_, "");
    content.labels = {{"agent", call.is_root ? "root" : "sub-agent"},
                      {"theme", std::string{name_of(session.shape.theme)}}};

    std::string tools = session.definitions;
    if (call.can_dispatch)
      tools.append(tools.empty() ? "" : ", ") +=
          definition(dispatch_name, dispatch_description, sizes_of(session.shape.theme));
    if (tools.empty()) return content;
    content.fields.push_back({"tools", '[' + tools + ']'});
    expect_tool_calls(call.tools.size(), call.tools.empty() ? "" : session.tool_name(call.tools.front()),
                      replay_, content);
    return content;
  }

  const AgentsPlan& plan_;
  const RecordedSessionsPlan& replay_;
  Seed seed_;
  std::int64_t call_margin_;
  Tokenizer tokenizer_;
  RandomText words_;
  std::shared_ptr<const CountedText> root_system_, helper_system_;
  mutable std::map<Theme, std::vector<std::string>> definitions_;
};

}  // namespace

std::unique_ptr<const SessionSource> make_agent_sessions(const DataInputs& inputs) {
  return std::make_unique<AgentSessions>(inputs, *inputs.plan.data.sessions);
}

}  // namespace inferometer::workload
