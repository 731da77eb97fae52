#include "enforcer/machine.hpp"

#include <map>
#include <utility>

#include "enforcer/rules/rule_machine.hpp"

namespace inferometer::enforcer {
namespace {

// What was last read of an array, an object or the document. A parent waits in the phase after its child.
namespace phase {
constexpr std::uint32_t opening = 0, key = 1, colon = 2, value = 3, comma = 4, quote = 5;
}

constexpr bool is_whitespace(std::uint8_t byte) {
  return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

Bytes bytes_of(std::string_view text) {
  Bytes bytes;
  for (const char byte : text) bytes.set(static_cast<unsigned char>(byte));
  return bytes;
}

Frame in_phase(Frame frame, std::uint32_t next) {
  frame.phase = next;
  return frame;
}

bool alike(Frame a, const Frame& b) {
  a.parents = b.parents;
  return a == b;
}

}  // namespace

Machine::Machine(const Grammar& grammar) : grammar_{grammar} { used_members_.intern({}); }

Machine::Level Machine::start() { return levels_.intern(std::array{Frame{.node = grammar_.root}}); }

Machine::Level Machine::after(Level level, std::uint8_t byte) {
  next_.clear();
  steps_ += levels_[level].size();
  // By index and by value, as stepping adds levels.
  for (std::size_t i = 0; i < levels_[level].size(); ++i) step(Frame{levels_[level][i]}, byte);
  if (next_.empty()) return none;
  return next_.size() == 1 ? levels_.intern(next_) : merge_next();
}

Machine::Level Machine::merge_next() {
  sort_unique(next_);
  merged_.clear();
  for (std::size_t first = 0, end = 0; first < next_.size(); first = end) {
    while (end < next_.size() && alike(next_[first], next_[end])) ++end;
    merged_.push_back(next_[first]);
    if (end == first + 1) continue;
    parents_.clear();
    for (std::size_t i = first; i < end; ++i) {
      const std::span<const Frame> some = levels_[next_[i].parents];
      parents_.insert(parents_.end(), some.begin(), some.end());
    }
    sort_unique(parents_);
    merged_.back().parents = levels_.intern(parents_);
  }
  return levels_.intern(merged_);
}

void Machine::step(const Frame& frame, std::uint8_t byte) {
  const Node& node = grammar_.nodes[frame.node];
  if (node.kind == Node::Kind::text) {
    if (node.distinct)
      step_distinct_text(frame, byte);
    else
      step_text(frame, byte);
    return;
  }
  if (frame.phase == phase::quote) {
    step_key(frame, byte);
    return;
  }
  Frame next = frame;
  next.count = is_whitespace(byte) ? frame.count + 1 : 0;
  if (is_whitespace(byte)) {
    if (frame.count < grammar_.max_whitespace) next_.push_back(next);
  } else if (node.kind == Node::Kind::array) {
    step_array(next, node, byte);
  } else if (node.kind == Node::Kind::object) {
    step_object(next, node, byte);
  } else if (node.kind == Node::Kind::set) {
    step_set(next, node, byte);
  } else if (node.kind == Node::Kind::chain) {
    step_chain(next, node, byte);
  } else if (frame.phase == phase::opening) {
    begin(grammar_.item(node, 0).nodes, in_phase(next, phase::value), byte);
  }
}

void Machine::step_distinct_text(const Frame& frame, std::uint8_t byte) {
  const TextFrame text{grammar_, frame};
  if (auto next = text.after(byte)) {
    next->count = distinct_.after(frame.count, byte);
    if (can_be_new(*next, levels_[frame.parents].front().detail)) next_.push_back(*next);
  }
  if (!text.is_complete() || (text.quoted() && byte != '"')) return;
  for (std::size_t i = 0; i < levels_[frame.parents].size(); ++i) {
    Frame parent = levels_[frame.parents][i];
    if (distinct_.has(parent.detail, frame.count)) continue;
    parent.detail = distinct_.with(parent.detail, frame.count);
    if (text.quoted())
      next_.push_back(parent);
    else
      step(parent, byte);
  }
}

// Whether it can end as a text that is not in the list.
bool Machine::can_be_new(const Frame& text, DistinctStrings::List list) {
  return grammar_.lexemes[grammar_.nodes[text.node].lexeme].endless ||
         distinct_.bytes_to_finish(grammar_, text, list) < none - 1;
}

// Only where nothing but a quote can make a text a repeat.
bool Machine::is_loosened(const Frame& frame) const {
  const Node& node = grammar_.nodes[frame.node];
  if (!node.distinct) return false;
  const Lexeme& lexeme = grammar_.lexeme_of_distinct(node);
  return lexeme.quoted && lexeme.endless;
}

void Machine::step_text(const Frame& frame, std::uint8_t byte) {
  const TextFrame text{grammar_, frame};
  if (const auto next = text.after(byte)) next_.push_back(*next);
  if (!text.is_complete() || frame.parents == none) return;
  if (text.quoted()) {
    if (byte == '"') end(frame);
    return;
  }
  // Nothing closes a number: the byte after it belongs to the parent.
  for (std::size_t i = 0; i < levels_[frame.parents].size(); ++i)
    step(Frame{levels_[frame.parents][i]}, byte);
}

void Machine::step_array(Frame frame, const Node& node, std::uint8_t byte) {
  if (byte == ']') {
    if (frame.phase != phase::comma && frame.at >= node.min) end(frame);
    return;
  }
  const Value& item = grammar_.item(node, frame.at);
  if (frame.at >= node.max || item.size == none) return;
  if (frame.phase == phase::value) {
    if (byte == ',' && (!node.distinct || can_be_new({.node = item.nodes.front()}, frame.detail)))
      next_.push_back(in_phase(frame, phase::comma));
    return;
  }
  if (node.max != none || frame.at < node.min || frame.at + 1 < node.items.size()) ++frame.at;
  begin(item.nodes, in_phase(frame, phase::value), byte);
}

void Machine::step_set(Frame frame, const Node& node, std::uint8_t byte) {
  if (byte == ']') {
    if (frame.phase != phase::comma && own_tallied_bytes(frame, node) == 1) end(frame);
  } else if (frame.phase == phase::value) {
    if (byte == ',' && !tally_of(frame).available(1).empty()) next_.push_back(in_phase(frame, phase::comma));
  } else {
    if (byte == '"') open_key(frame);
    for (const std::uint32_t index : tally_of(frame).available()) {
      const std::vector<std::uint32_t>& nodes = grammar_.values[node.items[index]].nodes;
      const auto starts = [&](std::uint32_t id) { return first_frame(id, byte).has_value(); };
      if (key_of(node, index) == none && std::ranges::any_of(nodes, starts))
        begin(nodes, after_key(frame, index), byte);
    }
  }
}

void Machine::step_chain(Frame frame, const Node& node, std::uint8_t byte) {
  if (byte == ']') {
    if (frame.phase != phase::comma && node.min == 0) end(frame);
  } else if (frame.phase == phase::value) {
    if (byte == ',' && grammar_.size_of_links(node) != none) next_.push_back(in_phase(frame, phase::comma));
  } else {
    for (const Link& link : node.links) {
      if (grammar_.nodes[link.node].size == none) continue;
      frame.node = link.node;
      begin(grammar_.values[link.value].nodes, in_phase(frame, phase::value), byte);
    }
  }
}

void Machine::step_object(Frame frame, const Node& node, std::uint8_t byte) {
  if (frame.phase == phase::key) {
    if (byte == ':') next_.push_back(in_phase(frame, phase::colon));
  } else if (frame.phase == phase::colon) {
    const std::uint32_t index = std::exchange(frame.at, 0);
    frame.detail = used_members_.intern(tally_of(frame).with(index));
    begin(grammar_.values[node.members[index].value].nodes, in_phase(frame, phase::value), byte);
  } else if (byte == '}') {
    if (frame.phase != phase::comma && own_tallied_bytes(frame, node) == 1) end(frame);
  } else if (frame.phase == phase::value) {
    if (byte == ',' && !tally_of(frame).available(1).empty()) next_.push_back(in_phase(frame, phase::comma));
  } else if (byte == '"') {
    open_key(frame);
  }
}

// The strings of a set are begun as keys are, since they too may be many. Its other items have no key.
std::uint32_t Machine::key_of(const Node& node, std::uint32_t entry) const {
  if (node.kind == Node::Kind::object) return node.members[entry].key;
  const std::vector<std::uint32_t>& nodes = grammar_.values[node.items[entry]].nodes;
  const bool is_string = nodes.size() == 1 && grammar_.nodes[nodes[0]].kind == Node::Kind::text &&
                         grammar_.lexemes[grammar_.nodes[nodes[0]].lexeme].quoted;
  return is_string ? nodes[0] : none;
}

Frame Machine::after_key(Frame frame, std::uint32_t entry) {
  const bool in_set = grammar_.nodes[frame.node].kind == Node::Kind::set;
  if (in_set) frame.detail = used_members_.intern(tally_of(frame).with(entry));
  frame.at = in_set ? 0 : entry;
  return in_phase(frame, in_set ? phase::value : phase::key);
}

void Machine::open_key(Frame frame) {
  std::vector<Key> keys;
  for (const std::uint32_t index : tally_of(frame).available()) {
    const std::uint32_t key = key_of(grammar_.nodes[frame.node], index);
    if (key == none) continue;
    const Automaton& automaton = grammar_.lexemes[grammar_.nodes[key].lexeme].automaton;
    const std::span<const Edge> edges = automaton.edges(0);
    const bool has_one_start =
        !automaton.accepts(0) && edges.front().first == edges.back().last && edges.back().last < 0x80;
    keys.push_back({index, has_one_start ? edges.front().first : none});
  }
  frame.at = keys_.intern(keys);
  if (!keys.empty()) next_.push_back(in_phase(frame, phase::quote));
}

// Keys get their frames only at their first byte, which rules out most of them.
void Machine::step_key(const Frame& frame, std::uint8_t byte) {
  const Node& node = grammar_.nodes[frame.node];
  const std::span<const Key> keys = keys_[frame.at];
  steps_ += keys.size();
  for (const Key key : keys) {
    if (key.first_byte != byte && key.first_byte != none && byte != '\\') continue;
    const Frame parent = after_key(frame, key.member);
    step_text({.node = key_of(node, key.member), .parents = levels_.intern({&parent, 1})}, byte);
  }
}

// Calls `visit` with each frame; in place of one that has just opened a key, with the start of each key.
void Machine::each_frame(Level level, auto&& visit) const {
  for (const Frame& frame : levels_[level]) {
    if (!opens_key(frame)) {
      visit(frame);
      continue;
    }
    for (const Key key : keys_[frame.at])
      visit(Frame{.node = key_of(grammar_.nodes[frame.node], key.member)});
  }
}

bool Machine::opens_key(const Frame& frame) const {
  return frame.phase == phase::quote && grammar_.nodes[frame.node].kind != Node::Kind::text;
}

std::optional<Frame> Machine::first_frame(std::uint32_t id, std::uint8_t byte) const {
  const Node& node = grammar_.nodes[id];
  if (node.size == none) return std::nullopt;
  const Frame fresh{.node = id};
  char opening = node.kind == Node::Kind::object ? '{' : '[';
  if (node.kind == Node::Kind::text) {
    if (const TextFrame text{grammar_, fresh}; !text.quoted()) return text.after(byte);
    opening = '"';
  }
  return static_cast<char>(byte) == opening ? std::optional{fresh} : std::nullopt;
}

void Machine::begin(std::span<const std::uint32_t> nodes, const Frame& parent, std::uint8_t byte) {
  Level parents = none;
  for (const std::uint32_t id : nodes) {
    std::optional<Frame> first = first_frame(id, byte);
    if (!first) continue;
    if (parents == none) parents = levels_.intern({&parent, 1});
    first->parents = parents;
    const Node& node = grammar_.nodes[id];
    if (node.distinct && node.kind == Node::Kind::text && !grammar_.lexemes[node.lexeme].quoted)
      step_distinct_text({.node = id, .parents = parents}, byte);
    else
      next_.push_back(*first);
  }
}

void Machine::end(const Frame& frame) {
  const std::span<const Frame> parents = levels_[frame.parents];
  next_.insert(next_.end(), parents.begin(), parents.end());
}

// The last answer is kept, since at the start of a key there is a frame for each member, and all ask the
// same.
std::uint32_t Machine::size_of_required(const Frame& frame) const {
  if (missing_.node != frame.node || missing_.used != frame.detail)
    missing_ = {frame.node, frame.detail, tally_of(frame).size_of_required()};
  return missing_.size;
}

std::uint32_t Machine::own_tallied_bytes(const Frame& frame, const Node& node) const {
  const Tally tally = tally_of(frame);
  const bool in_member = frame.phase == phase::key || frame.phase == phase::colon;
  std::uint32_t owed = add_sizes(size_of_required(frame), tally.size_of_fillers(in_member ? frame.at : none));
  if (in_member) {
    if (node.members[frame.at].required && !tally.has(frame.at)) owed -= tally.size_of(frame.at);
    return add_sizes(add_sizes(owed, grammar_.values[node.members[frame.at].value].size),
                     frame.phase == phase::key ? 2 : 1);
  }
  if (frame.phase == phase::value) return add_sizes(owed, 1);
  if (owed > 0 || frame.phase == phase::opening) return std::max(owed, 1U);
  std::uint32_t least = none;
  for (const std::uint32_t i : tally.available()) least = std::min(least, tally.size_of(i));
  return least;
}

std::uint32_t Machine::own_bytes(const Frame& frame) {
  const Node& node = grammar_.nodes[frame.node];
  if (node.kind == Node::Kind::text) {
    if (!node.distinct) return TextFrame{grammar_, frame}.bytes_to_finish();
    return distinct_.bytes_to_finish(grammar_, frame, levels_[frame.parents].front().detail);
  }
  if (node.distinct && frame.phase == phase::comma) {
    const Frame text{.node = grammar_.item(node, 0).nodes.front()};
    return add_sizes(add_sizes(distinct_.bytes_to_finish(grammar_, text, frame.detail),
                               grammar_.lexeme_of_distinct(node).quoted ? 2 : 1),
                     grammar_.size_of_items(node, frame.at + 1, node.min));
  }
  if (opens_key(frame)) {
    std::uint32_t least = none;
    for (const Key key : keys_[frame.at])
      least = std::min(least, add_sizes(own_bytes({.node = key_of(node, key.member)}),
                                        own_bytes(after_key(frame, key.member))));
    return least;
  }
  if (node.kind == Node::Kind::object || node.kind == Node::Kind::set) return own_tallied_bytes(frame, node);
  if (node.kind == Node::Kind::chain) {
    if (node.min == 0 && frame.phase != phase::comma) return 1;
    return add_sizes(grammar_.size_of_links(node), frame.phase == phase::value ? 1 : 0);
  }
  if (node.kind == Node::Kind::document) return frame.phase == phase::opening ? node.size : 0;
  const std::uint32_t owed = grammar_.size_of_items(
      node, frame.at, std::max(node.min, frame.phase == phase::comma ? frame.at + 1 : 0));
  return frame.phase == phase::value ? add_sizes(owed, 1) : std::max(owed, 1U);
}

// With a stack of its own, since outputs may nest to any depth.
std::uint32_t Machine::bytes_to_finish(Level level) {
  distances_.resize(levels_.size(), none);
  if (distances_[level] != none) return distances_[level];
  for (std::vector pending{level}; !pending.empty();) {
    const Level top = pending.back();
    for (const Frame& frame : levels_[top]) {
      if (frame.parents != none && distances_[frame.parents] == none) pending.push_back(frame.parents);
    }
    if (pending.back() != top) continue;
    pending.pop_back();
    std::uint32_t least = none - 1;
    for (const Frame& frame : levels_[top]) {
      least =
          std::min(least, add_sizes(own_bytes(frame), frame.parents == none ? 0 : distances_[frame.parents]));
    }
    distances_[top] = least;
  }
  return distances_[level];
}

bool Machine::may_end(Level level) const {
  return std::ranges::any_of(levels_[level], [&](const Frame& frame) {
    const Node::Kind kind = grammar_.nodes[frame.node].kind;
    if (kind != Node::Kind::text) return kind == Node::Kind::document && frame.phase == phase::value;
    const TextFrame text{grammar_, frame};
    return !text.quoted() && text.is_complete() && (frame.parents == none || may_end(frame.parents));
  });
}

Bytes Machine::next_bytes(Level level) const {
  static const Bytes punctuation = bytes_of(" \n\t\r,:]}");
  static const Bytes openings = bytes_of("[{\"-0123456789tfn");
  Bytes bytes;
  each_frame(level, [&](const Frame& frame) {
    if (grammar_.nodes[frame.node].kind != Node::Kind::text) {
      bytes |= punctuation;
      if (frame.phase != phase::key && frame.phase != phase::value) bytes |= openings;
      return;
    }
    const TextFrame text{grammar_, frame};
    text.add_next_bytes(bytes);
    if (text.is_complete()) bytes |= text.quoted() ? Bytes{}.set('"') : punctuation;
  });
  return bytes;
}

PlainRun Machine::plain_run(Level level) {
  PlainRun longest{0, true, true};
  each_frame(level, [&](const Frame& frame) {
    const bool is_text = grammar_.nodes[frame.node].kind == Node::Kind::text;
    PlainRun run = is_text ? TextFrame{grammar_, frame}.plain_run() : PlainRun{};
    if (grammar_.nodes[frame.node].distinct && !is_loosened(frame)) run = {0, false, run.in_string};
    longest = {std::max(longest.length, run.length), longest.exact && run.exact,
               longest.in_string && run.in_string};
  });
  return longest;
}

Bytes Machine::alike_bytes(Level level) const {
  Bytes alike = ~Bytes{};
  each_frame(level, [&](const Frame& frame) {
    const Node& node = grammar_.nodes[frame.node];
    alike &=
        node.kind == Node::Kind::text && !node.distinct ? TextFrame{grammar_, frame}.alike_bytes() : Bytes{};
  });
  return alike;
}

Machine::Level Machine::looser(Level level) {
  const auto loosens = [&](const Frame& frame) { return is_loosened(frame); };
  if (std::ranges::none_of(levels_[level], loosens)) return level;
  std::vector<Frame> frames = levels_.copy(level);
  for (Frame& frame : frames) {
    if (!loosens(frame)) continue;
    const bool is_text = grammar_.nodes[frame.node].kind == Node::Kind::text;
    (is_text ? frame.count : frame.detail) = 0;
    if (is_text) frame.parents = looser(frame.parents);
    ++frame.node;
  }
  sort_unique(frames);
  return levels_.intern(frames);
}

void Machine::copy_details(const Machine& source, Frame& frame) {
  const Node& node = grammar_.nodes[frame.node];
  if (node.kind == Node::Kind::text) {
    if (node.distinct) frame.count = distinct_.copy_text(source.distinct_, frame.count);
  } else {
    frame.detail = node.distinct ? distinct_.copy_list(source.distinct_, frame.detail)
                                 : used_members_.intern(source.used_members_[frame.detail]);
  }
  if (opens_key(frame)) frame.at = keys_.intern(source.keys_[frame.at]);
}

Machine::Level Machine::copy_level(const ByteMachine& other, Level level) {
  const auto& source = dynamic_cast<const Machine&>(other);
  std::map<Level, Level> copies{{level, none}};
  // A level's parents have lower numbers than it has.
  for (auto entry = copies.end(); entry != copies.begin();) {
    for (const Frame& frame : source.levels_[(--entry)->first]) {
      if (frame.parents != none) copies.emplace(frame.parents, none);
    }
  }
  for (auto& [original, copy] : copies) {
    std::vector<Frame> frames = source.levels_.copy(original);
    for (Frame& frame : frames) {
      if (frame.parents != none) frame.parents = copies[frame.parents];
      copy_details(source, frame);
    }
    sort_unique(frames);
    copy = levels_.intern(frames);
  }
  return copies[level];
}

std::unique_ptr<ByteMachine> make_machine(const Grammar& grammar) {
  if (grammar.rules) return make_rule_machine(*grammar.rules);
  return std::make_unique<Machine>(grammar);
}

}  // namespace inferometer::enforcer
