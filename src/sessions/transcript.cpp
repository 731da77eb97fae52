#include "sessions/transcript.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/json_text.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "datasets/row.hpp"
#include "model/roles.hpp"
#include "prompts/lengths.hpp"
#include "sessions/tool_calls.hpp"

namespace inferometer::workload {
namespace {

// What a chat template may add to a message, and to a conversation if it is not known.
constexpr std::int64_t tokens_a_role = 8;
constexpr std::int64_t unknown_template_tokens = 40;

std::optional<std::int64_t> context_of(const Plan& plan) {
  const std::optional<std::int64_t> own = plan.data.sessions->context;
  const std::optional<std::int64_t> servers = plan.server.max_model_len;
  if (!servers || plan.data.overflow == Overflow::send) return own;
  return std::min(*servers, own.value_or(*servers));
}

// Every chat template shows a call's arguments, and each wraps them in its own way.
Said counted(Message message, const TurnStyle& style) {
  std::int64_t fields = 0;
  std::int64_t arguments = 0;
  for (const JsonField& field : message.fields) fields += style.count(field.json);
  if (style.is_chat) {
    for (const wire::ToolCall& call : tool_calls_of(message)) arguments += style.count(call.arguments);
  }
  const std::int64_t tokens = style.count(text_of(message)) + fields;
  return {.message = std::move(message), .tokens = tokens, .doubtful_tokens = fields - arguments};
}

Pieces pieces_of(const Said& said, const Tokenizer& tokenizer) {
  Pieces pieces;
  if (said.opening) {
    add_pieces(pieces, said.opening->text, tokenizer);
    fit_pieces(pieces, said.opening->tokens);
  }
  add_pieces(pieces, said.message, tokenizer);
  fit_pieces(pieces, said.tokens - said.doubtful_tokens);
  return pieces;
}

Message message_of(const LiveReply& reply, const TurnStyle& style) {
  Message message{"assistant", style.is_chat ? reply.text : std::string{trim(reply.text)}};
  if (!reply.calls.empty()) message.fields.push_back({"tool_calls", tool_calls_json(reply.calls)});
  if (!reply.reasoning.empty() && style.plan.api.type == ApiType::chat)
    message.fields.push_back({"reasoning_content", json_string(reply.reasoning)});
  return message;
}

}  // namespace

TurnStyle::TurnStyle(const Plan& run, const Tokenizer& counter,
                     const std::optional<expr::ChatTemplate>& chat_template)
    : plan{run},
      tokenizer{counter},
      wrapper{run, counter, chat_template},
      is_chat{takes_messages(run.api.type) || run.data.use_chat_template},
      context{context_of(run)},
      special_tokens{is_chat ? 0 : count_tokens(counter, "", SpecialTokens::include)},
      salt_fit{traits_of(run.data.type).sizes_its_turns ? Salter::Fit::in_place : Salter::Fit::on_top} {}

std::int64_t TurnStyle::count(std::string_view text) const {
  return text.empty() ? 0 : count_tokens(tokenizer, text);
}

Transcript::Transcript(const TurnStyle& style, PlannedSession session)
    : style_{style}, session_{std::move(session)}, kept_(session_.graph->turns.size()) {
  for (const Turn& turn : session_.graph->turns) {
    for (const Segment& segment : turn.segments) {
      if (segment.kind == Segment::Kind::shared) ++kept_.at(segment.from).sharers;
      if (segment.kind == Segment::Kind::reply) ++kept_.at(segment.from).hearers;
    }
  }
}

Salt Transcript::salt() const {
  const StageId stage = session_.stage;
  return style_.wrapper.salter().salt_for({stage.phase, stage.stage, session_.number}, session_.graph->pass);
}

std::uint64_t Transcript::reply_key(std::uint32_t turn) const {
  return Rng{session_.number}
      .fork(name_of(session_.stage.phase))
      .fork(session_.stage.stage)
      .fork(turn)
      .next();
}

Request Transcript::compose(std::uint32_t turn) {
  const Salt own_salt = salt();
  Lines lines;
  Request request = begin(turn, own_salt, lines);
  write_prompt(lines, request);
  style_.wrapper.apply(request, own_salt, style_.salt_fit);
  return request;
}

Outline Transcript::outline(std::uint32_t turn) {
  const Salt own_salt = salt();
  const bool salt_adds = own_salt.is_own || style_.salt_fit == Salter::Fit::on_top;
  Lines lines;
  Outline outline{begin(turn, own_salt, lines), {}, reply_key(turn)};
  Pieces& pieces = outline.pieces;
  pieces.push_back({own_salt.key(), style_.special_tokens + style_.wrapper.template_tokens() +
                                        (salt_adds ? style_.wrapper.salter().tokens_of(own_salt) : 0)});
  for (const JsonField& field : outline.request.fields) {
    if (field.key == "tools") pieces.push_back({key_of(field.json), style_.count(field.json)});
  }
  bool is_leading = true;
  for (const auto& line : lines) {
    if (!line) continue;
    if (!is_system(line->message) && std::exchange(is_leading, false))
      pieces.push_back({key_of(own_salt.after_system)});
    pieces.insert(pieces.end(), line->pieces.begin(), line->pieces.end());
  }
  outline.request.prompt_tokens = tokens_in(pieces);
  return outline;
}

// All of the request but its prompt, whose messages it leaves in `lines`.
Request Transcript::begin(std::uint32_t turn, const Salt& salt, Lines& lines) {
  const SessionGraph& graph = *session_.graph;
  const ApiPlan& api = style_.plan.api;
  TurnContent content = graph.content(turn);
  const Salter& salter = style_.wrapper.salter();

  Request request;
  Kept made;
  {
    const std::scoped_lock lock{mutex_};
    made = gather(turn, content);
    if (!token_.empty()) content.headers.push_back({api.session_token_header, token_});
  }
  const std::int64_t of_stage = style_.salt_fit == Salter::Fit::on_top ? salter.tokens_of(salt) : 0;
  fit(made, content, salt.is_own ? Salter::max_own_tokens : of_stage);
  request.id = session_.id_of(turn);
  request.max_tokens = content.max_tokens;
  request.fields = std::move(content.fields);
  request.may_stop_early = content.may_stop_early;
  request.model = std::move(content.model);
  request.headers = std::move(content.headers);
  if (!api.session_id_header.empty()) request.headers.push_back({api.session_id_header, graph.id});
  if (turn == 0) request.skipped_rows = graph.skipped_rows;
  request.turn = TurnInfo{session_.number,
                          graph.id,
                          turn,
                          graph.turns[turn].id,
                          graph.turns[turn].wait,
                          std::move(content.labels),
                          made.use,
                          graph.turns[turn].is_for_user};
  request.turn->rubric = std::move(content.rubric);
  request.row = content.row;
  request.sharing.reply_tokens = made.reply_tokens;
  lines = std::move(made.sent);

  const std::scoped_lock lock{mutex_};
  Kept& kept = kept_[turn];
  if (kept.sharers > 0) kept.sent = lines;
  kept.first_own = made.first_own;
  kept.use = made.use;
  return request;
}

Transcript::Kept Transcript::gather(std::uint32_t turn, TurnContent& content) {
  Kept made;
  std::size_t taken = 0;
  for (const Segment& segment : session_.graph->turns[turn].segments) {
    if (segment.kind == Segment::Kind::own) {
      made.first_own = made.sent.size();
      for (std::uint32_t i = 0; i < segment.count; ++i) made.sent.push_back(own_line(content, taken++, true));
    } else if (segment.kind == Segment::Kind::reply) {
      const std::uint32_t live = made.use.live_replies;
      made.sent.push_back(reply_line(segment, content, taken++, made.use));
      if (made.use.live_replies > live && !segment.is_relayed) made.reply_tokens += made.sent.back()->tokens;
    } else {
      Kept& source = kept_[segment.from];
      const auto count = std::min<std::ptrdiff_t>(segment.count, std::ssize(source.sent));
      made.sent.insert(made.sent.end(), source.sent.begin(), source.sent.begin() + count);
      made.use.dropped_messages = source.use.dropped_messages;
      made.use.cut = source.use.cut;
      if (--source.sharers == 0) source.sent = Lines{};
    }
  }
  return made;
}

std::shared_ptr<const Said> Transcript::own_line(TurnContent& content, std::size_t index,
                                                 bool takes_mark) const {
  Message& message = content.messages.at(index);
  auto said =
      std::make_shared<Said>(content.tokens.empty() ? counted(std::move(message), style_)
                                                    : Said{std::move(message), content.tokens.at(index)});
  if (index == 0 && content.opening) {
    said->opening = content.opening;
    said->tokens += content.opening->tokens;
  }
  if (takes_mark && session_.graph->is_marked && said->message.parts.empty()) {
    const StageId stage = session_.stage;
    Rng rng = rng_for(style_.plan.seed, "session mark", stage.stage).fork(name_of(stage.phase));
    const std::string mark = fmt::format("[SESS:{:016x}] ", rng.fork(session_.number).next());
    said->message.content.insert(0, mark);
    said->tokens += style_.count(mark);
  }
  if (style_.plan.fleet) said->pieces = pieces_of(*said, style_.tokenizer);
  return said;
}

std::shared_ptr<const Said> Transcript::reply_line(const Segment& segment, TurnContent& content,
                                                   std::size_t index, HistoryUse& use) {
  Kept& source = kept_[segment.from];
  const std::shared_ptr<const LiveReply> reply =
      --source.hearers == 0 ? std::exchange(source.reply, nullptr) : source.reply;
  if (source.failed) return nullptr;
  if (!reply) return own_line(content, index, false);

  const Message& recorded = content.messages.at(index);
  if (const auto tokens = reply->predicted_tokens) {
    ++use.live_replies;
    return std::make_shared<Said>(
        Said{.message = {recorded.role}, .tokens = *tokens, .pieces = {{reply_key(segment.from), *tokens}}});
  }
  if (segment.is_relayed) {
    ++(reply->text.empty() ? use.recorded_replies : use.live_replies);
    if (reply->text.empty()) return own_line(content, index, false);
    return std::make_shared<Said>(counted({recorded.role, reply->text}, style_));
  }
  const bool has_nothing_to_say =
      reply->text.empty() && reply->calls.empty() && !recorded.content.empty() && recorded.fields.empty();
  if (has_nothing_to_say || !can_stand_in(*reply, segment.from, std::span{content.messages}.subspan(index))) {
    source.was_substituted = source.was_substituted || !has_nothing_to_say;
    ++use.recorded_replies;
    return own_line(content, index, false);
  }
  ++use.live_replies;
  return std::make_shared<Said>(counted(message_of(*reply, style_), style_));
}

// `recorded` starts with the reply as it was recorded.
bool Transcript::can_stand_in(const LiveReply& reply, std::uint32_t from, std::span<Message> recorded) const {
  const std::vector<wire::ToolCall> calls = tool_calls_of(recorded.front());
  if (style_.plan.data.sessions->bad_tool_calls == BadToolCalls::use_recorded &&
      !have_valid_arguments(reply.calls)) {
    if (have_valid_arguments(calls)) return false;
    throw Error{
        fmt::format("the live and the recorded tool calls of {} both have arguments that are not JSON",
                    session_.graph->name_of_turn(from))};
  }
  return answer_live_calls(calls, reply.calls, recorded.subspan(1));
}

void Transcript::fit(Kept& kept, TurnContent& content, std::int64_t salt_tokens) const {
  if (!style_.context) return;
  const std::int64_t context = *style_.context;
  const std::int64_t each = style_.is_chat ? tokens_a_role : 1;
  std::int64_t room = context - style_.special_tokens - salt_tokens;
  if (const std::int64_t known = style_.wrapper.template_tokens(); style_.is_chat)
    room -= known > 0 ? known : unknown_template_tokens;
  for (const JsonField& field : content.fields) room -= field.key == "tools" ? style_.count(field.json) : 0;
  // A limit that is only an allowance gives way before the history does.
  if (content.may_stop_early) {
    content.max_tokens = std::clamp(room - tokens_in(kept.sent, each),
                                    std::min(content.max_tokens, context / 4 + 1), content.max_tokens);
  }
  room -= content.max_tokens;
  if (tokens_in(kept.sent, each) <= room) return;
  slide(kept.sent, room, each, style_.tokenizer, kept.use);
  if (tokens_in(kept.sent, each) > room) {
    throw Error{fmt::format("a turn with a reply of {} does not fit the context length of {}",
                            count_of(static_cast<std::uint64_t>(content.max_tokens), "token"), context)};
  }
  if (style_.has_warned_of_sliding.exchange(true)) return;
  log::warning(
      {.problem = fmt::format("a session outgrew the context length of {} tokens, so {}", context,
                              kept.use.cut ? "its text is cut" : "its oldest turns are dropped"),
       .hint = "such turns miss the server's prefix cache; each request's record counts what it lost"});
}

void Transcript::write_prompt(const Lines& lines, Request& request) const {
  request.prompt_tokens = tokens_in(lines, 0) + style_.special_tokens;
  bool is_leading = true;
  for (const auto& line : lines) {
    if (!line) continue;
    *request.prompt_tokens -= line->doubtful_tokens;
    Message message = line->whole();
    for (const ContentPart& part : message.parts) {
      if (part.media) request.media.push_back({.kind = *part.media});
    }
    if (style_.is_chat) {
      request.messages.push_back(std::move(message));
    } else if (const std::string text = text_of(message); !text.empty()) {
      if (!request.prompt.empty()) request.prompt += ' ';
      if (!is_system(message) && std::exchange(is_leading, false))
        request.sharing.system_bytes = request.prompt.size();
      request.prompt += text;
    }
  }
}

void Transcript::on_reply(std::uint32_t turn, LiveReply reply) {
  const std::scoped_lock lock{mutex_};
  if (!reply.session_token.empty()) token_ = std::move(reply.session_token);
  if (kept_[turn].hearers == 0 || style_.plan.data.sessions->history == History::recorded) return;
  for (std::size_t i = 0; i < reply.calls.size(); ++i) {
    if (reply.calls[i].id.empty()) reply.calls[i].id = fmt::format("call_{}_{}", turn, i);
  }
  kept_[turn].reply = std::make_shared<LiveReply>(std::move(reply));
}

void Transcript::on_failure(std::uint32_t turn) {
  const std::scoped_lock lock{mutex_};
  Kept& kept = kept_[turn];
  kept.failed = true;
  for (std::size_t i = kept.first_own; i < kept.sent.size(); ++i) {
    if (kept.sent[i] && kept.sent[i]->message.role != "system") kept.sent[i].reset();
  }
}

std::vector<std::string> Transcript::recorded_substitutions() const {
  const std::scoped_lock lock{mutex_};
  std::vector<std::string> names;
  for (std::uint32_t turn = 0; turn < kept_.size(); ++turn) {
    if (kept_[turn].was_substituted) names.push_back(session_.graph->name_of_turn(turn));
  }
  return names;
}

}  // namespace inferometer::workload
