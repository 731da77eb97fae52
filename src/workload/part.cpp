#include "workload/part.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/json_text.hpp"
#include "base/log.hpp"
#include "model/servers.hpp"
#include "traces/point_items.hpp"
#include "traces/trace.hpp"

namespace inferometer::workload {
namespace {

std::uint64_t inputs_a_request(const Plan& plan) {
  return plan.api.type == ApiType::embeddings ? static_cast<std::uint64_t>(plan.api.documents) : 1;
}

// A little more than a stage builds ahead of what it sends.
constexpr std::size_t most_remembered_items = 8192, most_remembered_bytes = std::size_t{40} << 20U;

Plan with_data(const Plan& plan, const DataPlan& data) {
  Plan own = plan;
  // A plain copy would keep the room of the whole mix in each of its parts.
  own.data = DataPlan{data};
  if (!plan.data.mix.empty()) own.seed = Rng{plan.seed}.fork("workload").fork(data.label).next();
  return own;
}

// A prompt that we render, or that is a clip, starts out as a chat, whichever API it goes to.
DataSource make_source(Plan& plan, const Tokenizer& tokenizer, std::shared_ptr<const Trace> trace,
                       std::int64_t wrapper_tokens, std::int64_t template_tokens,
                       std::shared_ptr<const WordPool>& words) {
  const PromptForm form = traits_of(plan.api.type).prompt;
  if (form == PromptForm::audio || (form == PromptForm::text && plan.data.use_chat_template))
    plan.api.type = ApiType::chat;
  const DataInputs inputs{plan, tokenizer, std::move(trace), wrapper_tokens, &words, template_tokens};
  DataSource source = makers_of(plan.data).make_requests(inputs);
  if (draws_points(plan.load) && inputs.trace) source.items = items_of_point(std::move(source.items), inputs);
  return source;
}

}  // namespace

Part::Reader::Reader(const Part& part, StageId stage, bool repeats)
    : part_{part}, stage_{stage}, repeats_{repeats}, items_{open()} {}

std::unique_ptr<ItemReader> Part::Reader::open() const {
  const ItemSource& items = part_.items();
  return stage_.phase == Phase::warmup && items.read_for_warmup ? items.read_for_warmup()
                                                                : items.read(stage_.stage);
}

std::optional<Item> Part::Reader::next() {
  ++taken_;
  if (to_give_again_ > 0) return recent_[recent_.size() - to_give_again_--];
  has_failed_ = true;  // If this throws, the source may have lost a row.
  std::optional<Item> item = read_new();
  has_failed_ = false;
  remember(item);
  return item;
}

void Part::Reader::remember(const std::optional<Item>& item) {
  const bool keeps = remembers_ && item;
  if (keeps) recent_bytes_ += recent_.emplace_back(*item).bytes;
  while (recent_.size() > (keeps ? most_remembered_items : 0) || recent_bytes_ > most_remembered_bytes) {
    recent_bytes_ -= recent_.front().bytes;
    recent_.pop_front();
  }
}

bool Part::Reader::go_to(std::uint64_t position) {
  while (taken_ < position && !has_failed_) next();
  if (has_failed_ || to_give_again_ + (taken_ - position) > recent_.size()) return false;
  to_give_again_ += std::exchange(taken_, position) - position;
  return true;
}

std::optional<Item> Part::Reader::read_new() {
  do {
    std::optional<Item> item = items_->next();
    if (!item && repeats_) {
      items_ = open();
      item = items_->next();
    }
    if (!item) fail_as_changed(part_.items().file);
    skipped_.bad += item->skipped_rows.bad;
    skipped_.filtered += item->skipped_rows.filtered;
    if (item->is_left_out) continue;
    if (const std::optional<Lengths> lengths = part_.limits_.apply(item->lengths)) {
      // An endless stage goes on past the requests that were checked.
      item->lengths = part_.limits_.possible(*lengths);
      item->skipped_rows = std::exchange(skipped_, {});
      return item;
    }
    ++skipped_.too_long;
  } while (repeats_);
  return std::nullopt;
}

Part::Part(const Plan& plan, const DataPlan& data, const Tokenizer& tokenizer,
           const std::optional<expr::ChatTemplate>& chat_template, std::shared_ptr<const Trace> trace,
           std::shared_ptr<const WordPool>& words)
    : api_{traits_of(plan.api.type)},
      has_own_times_{trace && plan.load.trace && trace->plan().file == plan.load.trace->file},
      plan_{with_data(plan, data)},
      tokenizer_{tokenizer},
      wrapper_{plan_, tokenizer, chat_template},
      source_{make_source(plan_, tokenizer, std::move(trace), wrapper_tokens(), wrapper_.template_tokens(),
                          words)},
      limits_{find_limits()} {
  const DataPlan& own = plan_.data;
  if (inputs_a_request(plan_) > 1 && (own.type != DataType::random || own.trace || own.send_token_ids))
    throw Error{"api.documents above 1 needs random data, as text and without a trace",
                "a batch file's rows may each have a list as their \"input\""};
}

std::int64_t Part::wrapper_tokens() const {
  return (wrapper_.applies_template() ? wrapper_.template_tokens() : 0) +
         (plan_.data.salt ? Salter::max_own_tokens : 0);
}

// A prompt that is made to a length holds its wrapper within that length. Any other has it on top.
LengthLimits Part::find_limits() const {
  const std::optional<std::int64_t> shortest = source_.prompts.shortest;
  const std::int64_t from_server = wrapper_.applies_template() ? 0 : wrapper_.template_tokens();
  const LengthLimits limits{
      .shortest_prompt = shortest ? std::optional{*shortest + wrapper_tokens()} : std::nullopt,
      .context = plan_.server.max_model_len,
      .added_tokens = from_server + (shortest ? 0 : wrapper_tokens()),
      .overflow = plan_.data.overflow,
      .streams = !source_.items.bounds,
      .generates = api_.generates(),
      .has_own_times = has_own_times_,
      .least_reply_room = answering(plan_.server).least_reply_room};
  if (!limits.context && (limits.overflow == Overflow::clip || limits.overflow == Overflow::skip)) {
    log::warning(
        {.problem = fmt::format("cannot {} long requests, as the server's context length is not known",
                                name_of(limits.overflow)),
         .hint = "set server.max_model_len"});
  }
  return limits;
}

std::string Part::describe() const {
  const DataPlan& data = plan_.data;
  if (api_.prompt == PromptForm::audio)
    return data.type == DataType::random ? "generated audio clips" : "audio clips " + items().description;
  std::string text =
      fmt::format("{}{} prompts {}", data.salt ? "salted " : "", name_of(data.type), items().description);
  if (data.use_chat_template) text += ", in the chat template";
  if (inputs_a_request(plan_) > 1) text += fmt::format(", {} in a request", plan_.api.documents);
  if (api_.prompt == PromptForm::documents)
    text += fmt::format(", each cut into a query and {} documents", plan_.api.documents);
  return text;
}

std::shared_ptr<Part::Reader> Part::read_for_warmup() const {
  return std::make_shared<Reader>(*this, StageId{.phase = Phase::warmup}, true);
}

std::shared_ptr<Part::Reader> Part::read(std::uint32_t stage, std::uint64_t earlier, bool is_timed) const {
  if (!limits_.streams || has_own_times_)
    return std::make_shared<Reader>(*this, StageId{.stage = stage}, !has_own_times_);
  while (!stream_ || stream_.use_count() > 1 || !stream_->go_to(earlier))
    stream_ = std::make_shared<Reader>(*this, StageId{}, true);
  // A timed stage reads ahead of what it comes to send, and the next one starts with those rows.
  stream_->remember_items(is_timed);
  return stream_;
}

void Part::name(Request& request, const Ticket& ticket) const {
  request.id = ticket.id;
  request.due = ticket.due;
  request.tags.label = plan_.data.label;
  request.skipped_rows = ticket.skipped_rows;
  request.row = ticket.row;
}

Outline Part::outline(const Ticket& ticket, bool shares) const {
  if (!source_.prompts.pieces) {
    Outline outline = outline_of(build(ticket), tokenizer_);
    if (!wrapper_.applies_template()) *outline.request.prompt_tokens += wrapper_.template_tokens();
    return outline;
  }
  Outline outline;
  name(outline.request, ticket);
  outline.request.prompt_tokens =
      (ticket.lengths.input + limits_.added_tokens) * static_cast<std::int64_t>(inputs_a_request(plan_));
  outline.request.max_tokens = ticket.lengths.output;
  if (!shares) return outline;
  const std::uint64_t start =
      Rng{plan_.seed}.fork(wrapper_.salter().salt_for(ticket.id, ticket.pass).key()).next();
  outline.pieces = source_.prompts.pieces(ticket);
  outline.pieces.insert(outline.pieces.begin(), {start, limits_.added_tokens});
  return outline;
}

Request Part::build(const Ticket& ticket) const {
  const std::uint64_t inputs = inputs_a_request(plan_);
  if (inputs == 1) return build_one(ticket);
  Request request;
  std::string list;
  std::int64_t tokens = 0;
  Ticket own = ticket;
  for (std::uint64_t i = 0; i < inputs; ++i) {
    own.number = ticket.number * inputs + i;
    request = build_one(own);
    list += i == 0 ? "[" : ", ";
    append_json_string(list, request.prompt);
    tokens += request.prompt_tokens.value_or(0);
  }
  request.fields.push_back({"input", list + ']'});
  if (request.prompt_tokens) request.prompt_tokens = tokens;
  return request;
}

Request Part::build_one(const Ticket& ticket) const {
  const Salt salt = wrapper_.salter().salt_for(ticket.id, ticket.pass);
  const bool is_wrapped = salt.changes_prompt() || wrapper_.applies_template();
  Request request =
      is_wrapped && source_.prompts.shortest ? build_to_length(ticket, salt) : build_whole(ticket, salt);
  if (plan_.data.send_token_ids) wrapper_.encode(request);
  name(request, ticket);
  if (!api_.reads_text()) request.prompt_tokens.reset();
  if (api_.prompt == PromptForm::audio) request.may_stop_early = true;  // A transcript ends with its clip.
  return request;
}

// The context check counts only the own salts of measured requests. Any other salt must not make a request
// too long that was not, so the reply gives way, or else the prompt's first words.
Request Part::build_whole(const Ticket& ticket, const Salt& salt) const {
  Request request = source_.prompts.make(ticket);
  request.max_tokens = ticket.lengths.output;
  bool is_in_place = source_.prompts.start_at_random && !salt.is_own;
  const bool was_counted = salt.is_own && ticket.id.phase != Phase::warmup;
  if (salt.changes_prompt() && !is_in_place && !was_counted && limits_.context &&
      limits_.fits(ticket.lengths)) {
    const std::int64_t salt_tokens = salt.is_own ? Salter::max_own_tokens : wrapper_.salter().tokens_of(salt);
    const std::int64_t room = *limits_.context - limits_.added_tokens - ticket.lengths.input - salt_tokens;
    is_in_place = !salt.is_own && room < (api_.generates() ? 1 : 0);
    if (api_.generates() && !is_in_place)
      request.max_tokens = std::clamp<std::int64_t>(room, 1, request.max_tokens);
  }
  wrapper_.apply(request, salt, is_in_place ? Salter::Fit::in_place : Salter::Fit::on_top);
  return request;
}

// The first try is right unless the wrapper and the text join into other tokens.
Request Part::build_to_length(Ticket ticket, Salt salt) const {
  const std::int64_t target = ticket.lengths.input;
  const std::int64_t of_template = wrapper_.applies_template() ? wrapper_.template_tokens() : 0;
  std::int64_t missing = -wrapper_.salter().tokens_of(salt) - of_template;
  // A prompt with no room for the stage's salt has nothing that a cache could save time on.
  if (!salt.is_own && target + missing < *source_.prompts.shortest) {
    salt.front.clear();
    missing = -of_template;
  }
  for (int attempt = 0;; ++attempt) {
    ticket.lengths.input = std::max(ticket.lengths.input + missing, *source_.prompts.shortest);
    Request request = source_.prompts.make(ticket);
    request.max_tokens = ticket.lengths.output;
    wrapper_.apply(request, salt);
    missing = target - request.prompt_tokens.value_or(target);
    if (missing == 0 || attempt == 4) return request;
  }
}

}  // namespace inferometer::workload
