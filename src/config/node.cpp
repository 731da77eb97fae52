#include "config/node.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "config/scalar.hpp"

namespace inferometer::config {
namespace {

// Removes and returns the first key of a dotted path.
std::string_view take_key(std::string_view& dotted) {
  const std::string_view key = dotted.substr(0, dotted.find('.'));
  dotted.remove_prefix(std::min(key.size() + 1, dotted.size()));
  return key;
}

}  // namespace

Diagnostic Origin::diagnostic(std::string problem, std::string hint) const {
  return {.file = source, .line = line, .problem = std::move(problem), .hint = std::move(hint)};
}

const Node* Node::find(std::string_view name) const {
  const auto child = std::ranges::find(children, name, &Node::key);
  return is_map() && child != children.end() ? &*child : nullptr;
}

Node* Node::find(std::string_view name) { return const_cast<Node*>(std::as_const(*this).find(name)); }

Node& Node::put(Node child) {
  if (Node* existing = find(child.key)) return *existing = std::move(child);
  return children.emplace_back(std::move(child));
}

const Node& Node::operator[](std::string_view dotted) const {
  static const Node absent{.written = false};
  const Node* node = this;
  while (node && !dotted.empty()) node = node->find(take_key(dotted));
  return node ? *node : absent;
}

Node& Node::reach(std::string_view dotted, const Origin& from) {
  Node* node = this;
  while (!dotted.empty()) {
    if (!node->is_map()) node->assign({.kind = Kind::map, .origin = from});
    const std::string_view name = take_key(dotted);
    Node* child = node->find(name);
    node = child ? child : &node->put({.key = std::string{name}, .origin = from});
  }
  return *node;
}

Node& Node::at(std::string_view name) {
  Node* child = find(name);
  if (!child) throw std::logic_error{join_path(path, name) + " is not a declared setting"};
  return *child;
}

void Node::erase(std::string_view name) {
  if (is_map()) std::erase_if(children, [&](const Node& child) { return child.key == name; });
}

void Node::assign(Node other) {
  kind = other.kind;
  text = std::move(other.text);
  children = std::move(other.children);
  if (!other.origin.source.empty()) origin = std::move(other.origin);
}

std::optional<std::int64_t> Node::optional_integer() const { return to_integer(*this); }
std::optional<double> Node::optional_number() const { return to_number(*this); }

std::optional<Duration> Node::optional_seconds() const {
  return is_set() ? std::optional{seconds()} : std::nullopt;
}

Node text_node(std::string text, Origin origin) {
  return {.kind = Node::Kind::text, .text = std::move(text), .origin = std::move(origin)};
}

Node integer_node(std::int64_t value) { return {.kind = Node::Kind::integer, .text = std::to_string(value)}; }
Node number_node(double value) { return {.kind = Node::Kind::real, .text = spell_number(value)}; }

void merge(Node& base, Node layer) {
  if (!base.is_map() || !layer.is_map()) {
    base.assign(std::move(layer));
    return;
  }
  if (!layer.origin.is_flag) base.origin = layer.origin;
  for (Node& child : layer.children) {
    if (Node* existing = base.find(child.key)) {
      merge(*existing, std::move(child));
    } else {
      base.children.push_back(std::move(child));
    }
  }
}

bool same_value(const Node& a, const Node& b) {
  const auto same_entry = [](const Node& x, const Node& y) { return x.key == y.key && same_value(x, y); };
  return a.kind == b.kind && a.text == b.text && std::ranges::equal(a.children, b.children, same_entry);
}

std::string join_path(std::string_view parent, std::string_view key) {
  return std::string{parent}.append(parent.empty() ? "" : ".").append(key);
}

}  // namespace inferometer::config
